"""A bound that is no number must not make a check that cannot fail."""

import pytest

from locations import DIGITS

MODEL, SAMPLE = DIGITS / "digits.tflite", DIGITS / "sample.png"


@pytest.mark.parametrize(
    "arguments",
    [
        ("eval", MODEL, DIGITS / "held_out.npz", "--min-accuracy"),
        ("bench", MODEL, "--seconds"),
        ("record", MODEL, SAMPLE, "-o", "case", "--atol"),
    ],
    ids=lambda arguments: arguments[-1],
)
def test_nan_is_refused(cli, arguments):
    assert "'nan' is not a number" in cli(*arguments, "nan", status=2).stderr
