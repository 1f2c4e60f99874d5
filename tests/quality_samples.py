"""Small models and data sets for the tests of eval and diff."""

import numpy as np
from PIL import Image

from circlet import Interpreter
from graph_samples import apply
from locations import DIGITS
from model_builder import ModelBuilder

INT8, FLOAT, HELD_OUT = (
    DIGITS / n for n in ("digits.tflite", "digits_float.tflite", "held_out.npz")
)
ON_LOOPBACK = {  # of a dask cluster
    "host": "127.0.0.1",
    "scheduler_port": 0,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def held_out():
    """The pixels, the true digits, and tflite-micro's scores."""
    with np.load(HELD_OUT) as data:
        return data["pixels"], data["digits"], data["scores"]


def echo_model(shape, type="float32", name="x", **details):
    """Gives its input back, so that a test chooses the outputs."""
    graph = ModelBuilder()
    x = graph.input(shape, type, name=name, **details)
    y = graph.tensor(shape, type, name="echo", **details)
    graph.operator("RESHAPE", [x, graph.constant([-1, *shape[1:]])], [y])
    graph.outputs(y)
    return graph.build()


def echo(*arguments, **details):
    return Interpreter(echo_model(*arguments, **details))


def difference_model():
    graph = ModelBuilder()
    a, b = graph.input([1, 2], name="a"), graph.input([1, 2], name="b")
    graph.outputs(apply(graph, "SUB", [a, b], [1, 2], "float32", "SubOptions", name="gap"))
    return graph.build()


def save(folder, name="data.npz", **arrays):
    np.savez(folder / name, **arrays)
    return folder / name


def save_pictures(folder, names, count=60):
    pixels, digits, _ = held_out()
    for index, (picture, digit) in enumerate(zip(pixels[:count], digits, strict=False)):
        (folder / names[digit]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture[..., 0]).save(folder / names[digit] / f"{index}.png")
    return folder


def micro_confusion(count=None):
    """From tflite-micro's stored scores."""
    _, digits, scores = held_out()
    matrix = np.zeros((10, 10), int)
    np.add.at(matrix, (digits[:count], scores[:count].argmax(1)), 1)
    return matrix.tolist()
