import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_results, feed, single_operator
from peers import run_litert, run_micro

OPTIONS = {
    "max_detections": 3,
    "max_classes_per_detection": 1,
    "num_classes": 2,
    "nms_score_threshold": 0.25,
    "nms_iou_threshold": 0.5,
    "y_scale": 10.0,
    "x_scale": 9.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def postprocess(inputs, **changes):
    options = {name: value for name, value in (OPTIONS | changes).items() if value is not None}
    rows = options["max_detections"] * options["max_classes_per_detection"]
    outputs = [Output(shape) for shape in ([1, rows, 4], [1, rows], [1, rows], [1])]
    return single_operator("TFLite_Detection_PostProcess", inputs, outputs, custom_options=options)


def random_problem(rng, dtype, is_regular):
    count, classes = int(rng.choice([3, 40, 400])), int(rng.integers(1, 6))
    stored = [
        (rng.integers(0, 256, (1, count, rng.integers(4, 7))), 1 / 64, 128),
        (rng.integers(0, 256, (1, count, classes + rng.integers(2))), 1 / 256, 3),
        (rng.integers(40, 200, (count, 4)), 1 / 200, 0),
    ]
    offset = 128 * (dtype == "int8")
    inputs = [
        Input(np.float32(values - zero) * np.float32(scale))
        if dtype == "float32"
        else Input((values - offset).astype(dtype), scale=scale, zero_point=zero - offset)
        for values, scale, zero in stored
    ]
    return inputs, {
        "use_regular_nms": is_regular,
        "num_classes": classes,
        "max_detections": int(rng.choice([1, 10, 90])),
        "max_classes_per_detection": int(rng.integers(1, 4)),
        "detections_per_class": int(rng.choice([1, 4, 100])),
        "nms_score_threshold": float(rng.choice([-1, 0.25, 0.9, 2])),
        "nms_iou_threshold": float(rng.choice([0.1, 0.3, 0.6, 1])),
    }


def assert_same_detections(actual, expected):
    """The peers leave stale memory in the rows without a detection, where circlet has zeros."""
    is_used = actual[0].any(axis=2)
    assert is_used.sum() >= expected[3][0]
    cleaned = [np.where(is_used[..., None], expected[0], 0)]
    cleaned += [np.where(is_used, rows, 0) for rows in expected[1:3]]
    assert_results(actual, [*cleaned, expected[3]], 1e-6)


@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_floats_like_micro(seed, is_regular):
    inputs, options = random_problem(np.random.default_rng(seed), "float32", is_regular)
    if is_regular:  # tflite-micro's scratch memory has room for no more
        options["detections_per_class"] = min(options["detections_per_class"], 2)
    else:  # and with more it writes out of bounds
        options["max_classes_per_detection"] = 1
    model = postprocess(inputs, **options)
    (expected,) = run_micro(model, [feed(inputs)])
    assert_same_detections(circlet.Interpreter(model).run(*feed(inputs)), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_quantized_like_litert_on_uint8(seed, is_regular, dtype):
    inputs, options = random_problem(np.random.default_rng(seed), dtype, is_regular)
    unsigned, _ = random_problem(np.random.default_rng(seed), "uint8", is_regular)
    (expected,) = run_litert(postprocess(unsigned, **options), [feed(unsigned)])
    actual = circlet.Interpreter(postprocess(inputs, **options)).run(*feed(inputs))
    if options["max_classes_per_detection"] > 1 and not is_regular:
        # LiteRT's sort leaves a box's equal classes in no particular order.
        expected[1] = np.where(is_tied(actual, unsigned, options), actual[1], expected[1])
    assert_same_detections(actual, expected)


@pytest.mark.parametrize("is_regular", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_each_image_of_a_batch_is_like_litert_on_it_alone(seed, is_regular):
    rng = np.random.default_rng(seed)
    inputs, options = random_problem(rng, "float32", is_regular)
    options |= {"max_classes_per_detection": 1, "nms_score_threshold": 0.25}
    *single, anchors = feed(inputs)
    runs = [[*(rng.permuted(values, axis=1) for values in single), anchors] for _ in range(3)]
    batch = [np.concatenate(parts) for parts in list(zip(*runs, strict=True))[:2]]
    net = circlet.Interpreter(postprocess([*map(Input, batch), Constant(anchors)], **options))
    actual = net.run(*batch)
    for image, expected in enumerate(run_litert(postprocess(inputs, **options), runs)):
        assert_same_detections([output[image : image + 1] for output in actual], expected)


def is_tied(outputs, inputs, options):
    ordered = np.sort(inputs[1].values[0, :, -options["num_classes"] :])
    repeated = ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]]
    return np.isin(outputs[2] * 256 + 3, repeated)


def simple_inputs(count=2, size=1):
    zeros = np.zeros((1, count, 4), np.float32)
    anchors = np.tile(np.float32([0.5, 0.5, size, 1]), (count, 1))
    return [Input(zeros), Input(zeros[..., :3] + 0.5), Constant(anchors)]


@pytest.mark.parametrize("is_regular", [False, True])
def test_no_anchors_give_no_detections(is_regular):
    inputs = simple_inputs(count=0)
    inputs[2] = Input(inputs[2].values)
    outputs = circlet.Interpreter(postprocess(inputs, use_regular_nms=is_regular)).run(
        *feed(inputs)
    )
    assert not any(output.any() for output in outputs)


def test_rows_of_an_earlier_run_do_not_linger():
    inputs = simple_inputs()
    net = circlet.Interpreter(postprocess(inputs))
    encodings, scores = feed(inputs)
    assert net.run(encodings, scores)[0].tolist() == [[[0, 0, 1, 1], [0] * 4, [0] * 4]]
    assert not any(output.any() for output in net.run(encodings, scores * np.nan))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_classes": 5}, "has 3 classes, expected 5 and at most a background"),
        ({"num_classes": None}, "the option num_classes is missing"),
        ({"num_classes": "two"}, "num_classes is 'two', expected a number"),
        ({"num_classes": 1.5}, "num_classes is 1.5, expected an integer"),
        ({"nms_iou_threshold": 0.0}, "nms_iou_threshold is 0.0, expected above 0"),
        ({"x_scale": 0.0}, "expected none to be 0"),
        ({"x_scale": float("nan")}, "x_scale is nan, expected a float32 number"),
    ],
)
def test_refuses_bad_options(changes, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(postprocess(simple_inputs(), **changes))


def test_refuses_an_anchor_of_negative_size():
    with pytest.raises(circlet.ModelError, match=r"anchor 0 has the negative size \[-1.0, 1.0\]"):
        circlet.Interpreter(postprocess(simple_inputs(size=-1)))


def test_refuses_such_an_anchor_at_run_time():
    inputs = [Input(tensor.values) for tensor in simple_inputs(size=-1)]
    with pytest.raises(circlet.ExecutionError, match="anchor 0 has the negative size"):
        circlet.Interpreter(postprocess(inputs)).run(*feed(inputs))
