"""Small models and input files, saved in the working directory."""

import wave
from pathlib import Path

import numpy as np
from PIL import Image

from model_builder import ModelBuilder


def save_echo(shape, type="float32", names=("x",), **details):
    """A model whose outputs are its inputs."""
    graph = ModelBuilder()
    graph.outputs(*[graph.input(shape, type, name=name, **details) for name in names])
    return save("echo.tflite", graph.build())


def save_array(values, type="float32", name="x.npy"):
    np.save(name, np.array(values, type))
    return name


def save_picture(pixels):
    Image.fromarray(np.array(pixels, np.uint8)).save("x.png")
    return "x.png"


def save(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def save_wav(samples, width=2, rate=16000):
    """`samples` run from -1 to 1, as [time] or [time, channels]."""
    numbers = np.reshape(samples, (len(samples), -1)) * 2 ** (8 * width - 1) + 128 * (width == 1)
    with wave.open("x.wav", "wb") as file:
        file.setparams((numbers.shape[1], width, rate, 0, "NONE", ""))
        for number in numbers.flat:
            file.writeframes(int(number).to_bytes(width, "little", signed=width > 1))
    return "x.wav"
