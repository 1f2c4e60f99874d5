"""The examples on the pages about inputs, streams and testing."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from graph_samples import add, assign, handle, read
from locations import DIGITS, ROOT
from model_builder import ModelBuilder
from run_samples import save


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["inputs.md", "streams.md", "testing.md"])
def test_examples(cli, page):
    graph = ModelBuilder()
    variable, step = handle(graph), graph.input([1], name="step")
    total = add(graph, read(graph, variable, [1]), step, [1], name="sum")
    assign(graph, variable, total)
    graph.outputs(total)
    save("counter.tflite", graph.build())
    shutil.copytree(DIGITS, "models/digits")
    commands = re.findall(r"\$ circlet (.*)\n([^$]*)", "".join(blocks(page, "console")))
    assert commands
    for command, shown in commands:
        assert cli(*shlex.split(command)).stdout == shown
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
        Path(name).symlink_to(source)
    samples, _ = soundfile.read(shared / "media/yes_1000ms.wav")
    spectrum = np.fft.rfft(samples) * rate / len(samples)  # of one second
    soundfile.write("yes_1000ms.wav", np.fft.irfft(spectrum, rate), rate, "DOUBLE")
    [script] = blocks("streams.md", "sh")
    *_, last = [cli(*shlex.split(line)[1:]) for line in script.splitlines()]
    assert last.stdout.endswith("0.9961  yes (class 2)\n")
