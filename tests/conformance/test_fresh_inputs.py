"""Every shared integer model that tflite-micro vouches for equals it on new inputs too."""

import json

import numpy as np
import pytest

import circlet
from circlet.data.formats.cases import find_cases, read_case
from comparison import assert_like_micro, random_values
from locations import SHARED


def is_micros(folder):
    return (
        json.loads((folder / "case.json").read_text()).get("oracle", "").startswith("tflite-micro")
    )


def is_narrow(array):
    return array.dtype.kind in "iu" and array.itemsize <= 2


def has_integer_results(folder):
    return all(array.dtype.kind != "f" for array in read_case(folder).outputs[0])


SUITES = [SHARED / "cases"] if SHARED.is_dir() else []
CASES = [
    folder for folder in find_cases(SUITES) if is_micros(folder) and has_integer_results(folder)
]


def redraw(rng, sample, spec, needs_positive):
    """Wider integers are indices and shapes, which have to stay valid."""
    if sample.dtype.kind == "f":
        return rng.permuted(sample)
    if not is_narrow(sample):
        return sample
    values = random_values(rng, sample.shape, sample.dtype)
    return np.maximum(values, spec.quantization.zero_point + 1) if needs_positive else values


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_fresh_inputs_give_tflite_micros_integers(folder):
    case, rng = read_case(folder), np.random.default_rng(0)
    pairs = list(zip(case.inputs[0], circlet.Interpreter(case.model).inputs, strict=True))
    needs_positive = set(case.details["ops"]) <= {"SQRT", "RSQRT", "DIV"}
    runs = [[redraw(rng, *pair, needs_positive) for pair in pairs] for _ in range(2)]
    assert_like_micro(case.model.read_bytes(), *runs)
