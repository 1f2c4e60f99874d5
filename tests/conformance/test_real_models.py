import numpy as np
import pytest

import circlet
from comparison import assert_like_micro, random_values
from locations import DIGITS

INT8_MODELS = [
    "ad01_int8",
    "ad_toycar_int8_float_io",
    "kws_int8",
    "resnet_int8",
    "resnet_large_int8",
    "streaming_wakeword_int8",
    "vww_int8",
]


def random_input(rng, spec):
    """Of any contrast and level: full-range noise alone drives a classifier to one answer."""
    noise = random_values(rng, spec.shape, spec.dtype)
    if spec.dtype.kind == "f":
        return noise * np.float32(rng.uniform(1, 40))
    contrast = rng.uniform(0.05, 1.2)
    shifted = noise * contrast + rng.uniform(-128, 127) * max(1 - contrast, 0)
    return np.clip(shifted, -128, 127).astype(np.int8)


@pytest.mark.parametrize("name", INT8_MODELS)
def test_mlperf_tiny_equals_tflite_micro(shared, name):
    model = (shared / "cases" / "mlperf-tiny" / name / "model.tflite").read_bytes()
    [spec] = circlet.Interpreter(model).inputs
    rng = np.random.default_rng(0)
    assert_like_micro(model, *([random_input(rng, spec)] for _ in range(200)), tolerance=0)


@pytest.mark.parametrize("format", ["circle", "tflite"])
def test_digits_gives_tflite_micros_scores_and_the_stated_accuracy(format):
    net = circlet.Interpreter(DIGITS / f"digits.{format}")
    with np.load(DIGITS / "held_out.npz") as held_out:
        stored = held_out["pixels"].astype(int) - 128
        scores = np.concatenate([net.run(image[np.newaxis])[0] for image in stored])
        np.testing.assert_array_equal(scores, held_out["scores"], strict=True)
        right = (scores.argmax(1) == held_out["digits"]).sum()
    assert f"gets {right} of the other {len(scores)}" in (DIGITS.parent / "README.md").read_text()
