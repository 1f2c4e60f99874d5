import re

import pytest

from peers import import_micro


@pytest.fixture
def head(capfd):
    """The size of the activations' arena, as the live tflite-micro reports it."""
    runtime = import_micro()

    def measure(model):
        runtime.Interpreter.from_bytes(model, arena_size=1 << 22).print_allocations()
        return int(re.search(r"allocation head (\d+)", capfd.readouterr().err)[1])

    return measure
