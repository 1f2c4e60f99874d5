"""The examples of the pages that need toy models and files, which are made here."""

import os
import re
import shlex
import shutil

import numpy as np
import pytest
import soundfile

import job_samples as jobs
from graph_samples import add, assign, handle, read
from locations import DIGITS, ROOT
from model_builder import ModelBuilder
from run_samples import save


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def save_counter():
    graph = ModelBuilder()
    variable, step = handle(graph), graph.input([1], name="step")
    total = add(graph, read(graph, variable, [1]), step, [1], name="sum")
    assign(graph, variable, total)
    graph.outputs(total)
    save("counter.tflite", graph.build())


def save_files():
    save_counter()
    shutil.copytree(DIGITS, "models/digits")
    jobs.save_gestures(), jobs.save_speech(), jobs.save_detector(), jobs.save_segmenter()
    jobs.save_autoencoder(), jobs.save_package()
    jobs.save_log("log.csv", ["wave"] * 8 + ["lift"] * 8)
    jobs.save_sound("clips/yes/a.wav", (0.5, 1)), jobs.save_sound("clips/no/a.wav", (-0.5, 0.9))
    jobs.save_sound("talk.wav", (0, 2), (1, 1), (0, 2), (-1, 1), (0, 1))
    jobs.save_street("street/images/a.png", [[0] * 6 + [1] * 2] * 2)
    jobs.save_image("street/masks/a.png", [[0] * 5 + [1] * 3] * 2)
    rows = "1,2,3,4,normal", "8,2,3,4,normal", "7,2,3,4,anomaly", "9,2,3,4,anomaly"
    save("machine.csv", "\n".join(["a,b,c,d,label", *rows]))


@pytest.mark.parametrize(
    "page",
    ["cli.md", "eval.md", "firmware.md", "inputs.md", "streams.md", "testing.md", "vision.md"],
)
def test_examples(cli, page):
    save_files()
    commands = re.findall(r"\$ circlet (.*)\n([^$]*)", "".join(blocks(page, "console")))
    assert commands
    for command, shown in commands:
        assert cli(*shlex.split(command)).stdout.replace(os.sep, "/") == shown
    for example in blocks(page, "python"):
        exec(example, {})


@pytest.mark.parametrize("rate", [16000, 44100])
def test_speech(cli, shared, rate):
    examples = shared / "cases" / "tflm-examples"
    for name, source in {
        "audio_preprocessor_int8.tflite": examples / "audio_preprocessor_int8/model.tflite",
        "micro_speech_quantized.tflite": examples / "micro_speech/model.tflite",
        "labels.txt": shared / "media/micro_speech_labels.txt",
    }.items():
        shutil.copyfile(source, name)
    samples, _ = soundfile.read(shared / "media/yes_1000ms.wav")
    spectrum = np.fft.rfft(samples) * rate / len(samples)  # of one second
    soundfile.write("yes_1000ms.wav", np.fft.irfft(spectrum, rate), rate, "DOUBLE")
    [script] = blocks("streams.md", "sh")
    last = cli(*shlex.split(script.replace("\\\n", ""))[1:])
    assert last.stdout.endswith("0.9961  yes (class 2)\n")
