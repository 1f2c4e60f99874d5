"""Rebuild the conformance cases in models/fixtures. Needs tflite-micro and LiteRT.

Expected values come from tflite-micro, else from LiteRT's reference kernels, else from the
operator's definition; each case.json says which.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers

from fixture_builder import LITERT, MICRO, Fixture

FOLDER = Path(__file__).resolve().parent.parent / "models" / "fixtures"
NUMPY = "numpy: no peer has this operator in all of these types"
DEFINITION = "TensorFlow's definition of the operator, applied in the script: no peer runs it"

MAIN_TYPES = ("float32", "int8", "int16", "int32")
OTHER_TYPES = ("bool", "uint8", "uint16", "uint32", "int64", "uint64")
OTHER_TYPES += ("float16", "float64", "complex64", "complex128")


def grid(type: str, scale: float = 0.05, zero_point: int = -7) -> dict:
    """An activation's quantisation, for the types that have one."""
    zero_points = {"int8": zero_point, "uint8": zero_point + 128, "int16": 0}
    return {"scale": scale, "zero_point": zero_points[type]} if type in zero_points else {}


def split(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([2, 6, 3], type, **grid(type))
    pieces = [fixture.tensor([2, 2, 3], type, **grid(type)) for _ in range(3)]
    fixture.add("SPLIT", [fixture.constant(-2), x], pieces, "SplitOptions", num_splits=3)
    fixture.expect([np.split(values, 3, 1) for values in fixture.values[x]])


def split_v(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([2, 3, 7], type, **grid(type))
    for sizes in ([-1, 4, 2], [1, -1, 2], [1, 4, -1]):
        pieces = [fixture.tensor([2, 3, size], type, **grid(type)) for size in (1, 4, 2)]
        inputs = [x, fixture.constant(sizes), fixture.constant(-1)]
        fixture.add("SPLIT_V", inputs, pieces, "SplitVOptions", num_splits=3)
        fixture.expect([np.split(values, [1, 5], 2) for values in fixture.values[x]])


def concatenation(fixture: Fixture, type: str) -> None:
    a, b = (fixture.random_input([2, length, 3], type, **grid(type)) for length in (1, 3))
    joined = fixture.tensor([2, 5, 3], type, **grid(type))
    fixture.add("CONCATENATION", [a, b, a], [joined], "ConcatenationOptions", axis=-2)
    runs = zip(*(fixture.values[x] for x in (a, b, a)), strict=True)
    fixture.expect([[np.concatenate(parts, 1)] for parts in runs])


def gather_nd(fixture: Fixture, type: str) -> None:
    shape = [3, 4, 2]
    x = fixture.random_input(shape, type, **grid(type))
    for depth in (1, 2, 3):
        rows = fixture.rng.integers(shape[:depth], size=(2, 5, depth))
        slices = fixture.tensor([5, *shape[depth:]], type, **grid(type))
        fixture.add("GATHER_ND", [x, fixture.given_input(rows, "int32")], [slices])
        runs = zip(fixture.values[x], rows, strict=True)
        fixture.expect([[values[tuple(indices.T)]] for values, indices in runs])


def weighted_inputs(
    fixture: Fixture, type: str, shape: Sequence[int], weight_shape: Sequence[int], axis: int = 0
) -> list[int]:
    """An input, weights with their channels on `axis`, and a bias."""
    x, channels = fixture.random_input(shape, type, **grid(type)), weight_shape[axis]
    if type == "float32":
        weights, bias = fixture.random(weight_shape, type) / 8, fixture.random([channels], type)
        return [x, fixture.constant(weights), fixture.constant(bias)]
    scales = fixture.rng.uniform(0.0005, 0.002, channels)
    weights = fixture.rng.integers(-127, 128, weight_shape)
    bias = fixture.rng.integers(-9000, 9000, channels)
    return [
        x,
        fixture.constant(weights, "int8", scale=scales, axis=axis),
        fixture.constant(bias, "int32", scale=scales * grid(type)["scale"]),
    ]


# For a 3x3 window on 7x6 pixels: the output's size, and the options.
WINDOWS = (
    ((7, 6), {"padding": "SAME", "stride_h": 1, "stride_w": 1}),
    (
        (4, 3),
        {"padding": "SAME", "stride_h": 2, "stride_w": 2, "fused_activation_function": "RELU"},
    ),
    (
        (3, 4),
        {"padding": "VALID", "stride_h": 2, "stride_w": 1, "fused_activation_function": "RELU6"},
    ),
)
DILATED = (
    (3, 4),
    {"padding": "VALID", "stride_h": 1, "stride_w": 1, "dilation_h_factor": 2},
)


def conv_2d(fixture: Fixture, type: str) -> None:
    inputs = weighted_inputs(fixture, type, [1, 7, 6, 3], [5, 3, 3, 3])
    for size, options in (*WINDOWS, DILATED):
        y = fixture.tensor([1, *size, 5], type, **grid(type, 0.04, 5))
        fixture.add("CONV_2D", inputs, [y], "Conv2DOptions", **options)


def depthwise_conv_2d(fixture: Fixture, type: str) -> None:
    for multiplier, windows in ((1, WINDOWS), (2, [DILATED])):
        inputs = weighted_inputs(fixture, type, [1, 7, 6, 5], [1, 3, 3, 5 * multiplier], axis=3)
        for size, window in windows:
            y = fixture.tensor([1, *size, 5 * multiplier], type, **grid(type, 0.03, 5))
            options = window | {"depth_multiplier": multiplier}
            fixture.add("DEPTHWISE_CONV_2D", inputs, [y], "DepthwiseConv2DOptions", **options)


def fully_connected(fixture: Fixture, type: str) -> None:
    inputs = weighted_inputs(fixture, type, [2, 3, 19], [7, 19])
    for operands, shape, options in (
        (inputs, [6, 7], {"fused_activation_function": "RELU_N1_TO_1"}),
        ([*inputs[:2], None], [2, 3, 7], {"keep_num_dims": True}),
    ):
        y = fixture.tensor(shape, type, **grid(type, 0.03, 5))
        fixture.add("FULLY_CONNECTED", operands, [y], "FullyConnectedOptions", **options)


def pool_2d(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([1, 7, 6, 5], type, **grid(type))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        for size, window in WINDOWS:
            y = fixture.tensor([1, *size, 5], type, **grid(type))
            fixture.add(name, [x], [y], "Pool2DOptions", filter_height=3, filter_width=3, **window)


def add(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([2, 3, 11], type, **grid(type))
    for shape, activation in (([2, 3, 11], "NONE"), ([3, 1], "RELU")):
        other = fixture.random_input(shape, type, **grid(type, 0.03, 20))
        y = fixture.tensor([2, 3, 11], type, **grid(type, 0.07, 3))
        fixture.add("ADD", [x, other], [y], "AddOptions", fused_activation_function=activation)


def reshape(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([2, 3, 4], type, **grid(type))
    by_input, by_option = (fixture.tensor([4, 6], type, **grid(type)) for _ in range(2))
    fixture.add("RESHAPE", [x, fixture.constant([4, -1])], [by_input])
    fixture.add("RESHAPE", [x], [by_option], "ReshapeOptions", new_shape=[4, 6])


def activations(fixture: Fixture, type: str) -> None:
    x = fixture.random_input([5, 21], type, **grid(type))
    fixture.add("RELU", [x], [fixture.tensor([5, 21], type, **grid(type, 0.03, -128))])
    chances = [fixture.tensor([5, 21], type, **grid(type, 1 / 256, -128)) for _ in range(3)]
    fixture.add("LOGISTIC", [x], chances[:1])
    for y, beta in zip(chances[1:], (1.0, 0.4), strict=True):
        fixture.add("SOFTMAX", [x], [y], "SoftmaxOptions", beta=beta)


def quantize(fixture: Fixture, type: str) -> None:
    ties = np.arange(-10, 10) / 32
    real = [[*ties, -5000, 5000, *fixture.random([30], "float32")] for _ in range(2)]
    y = fixture.tensor([52], type, **grid(type, 1 / 16))
    fixture.add("QUANTIZE", [fixture.given_input(real, "float32")], [y])
    x = fixture.random_input([52], type, **grid(type))
    fixture.add("QUANTIZE", [x], [fixture.tensor([52], "int8", **grid("int8", 0.08, 3))])
    fixture.add("DEQUANTIZE", [x], [fixture.tensor([52])])


def run_time_sizes() -> Fixture:
    """SPLIT_V feeds ADD and CONCATENATION, with other sizes in each run and an empty piece."""
    fixture = Fixture("split_v_run_time_sizes", LITERT)
    x = fixture.random_input([6, 8], "float32")
    sizes = fixture.given_input([[3, 3, -1], [-1, 4, 0]], "int32")
    axis = fixture.given_input([-1, 1], "int32")
    a, b, rest, total, joined = (fixture.tensor([1, 1], signature=[-1, -1]) for _ in range(5))
    fixture.operator("SPLIT_V", [x, sizes, axis], [a, b, rest], "SplitVOptions", num_splits=3)
    fixture.operator("ADD", [a, b], [total], "AddOptions")
    fixture.add("CONCATENATION", [total, rest], [joined], "ConcatenationOptions", axis=1)
    return fixture


def rescaling_concatenation() -> Fixture:
    fixture = Fixture("concatenation_rescaling_uint8", LITERT)
    parts = [
        fixture.random_input([2, length], "uint8", **grid("uint8", scale, zero_point))
        for length, scale, zero_point in ((9, 0.05, -7), (0, 0.05, -7), (20, 0.021, 40))
    ]
    joined = fixture.tensor([2, 29], "uint8", **grid("uint8"))
    fixture.add("CONCATENATION", parts, [joined], "ConcatenationOptions", axis=1)
    return fixture


def string_split(name: str, texts: list[str], delimiters: list[str], tokens: list) -> Fixture:
    """With default attributes. `tokens` has the expected rows for each delimiter."""
    fixture = Fixture("string_split_v2" if name.endswith("V2") else "string_split", DEFINITION)
    inputs = [fixture.given_input(runs, "string") for runs in ([texts, texts], delimiters)]
    outputs = [
        fixture.tensor([1, 2], "int64", signature=[-1, 2]),
        fixture.tensor([1], "string", signature=[-1]),
        fixture.tensor([2], "int64"),
    ]
    node = f"\x12{chr(len(name))}{name}"  # a NodeDef with only its `op` field
    fixture.add(f"Flex{name}", inputs, outputs, custom_options=flexbuffers.Dumps([name, node]))
    fixture.expect(list(map(sparse_matrix, tokens)))
    return fixture


def sparse_matrix(rows: list[list[str]]) -> list[np.ndarray]:
    places = [[k, place] for k, row in enumerate(rows) for place in range(len(row))]
    values = np.array([token for row in rows for token in row], bytes)
    return [
        np.array(places, np.int64),
        values,
        np.array([len(rows), max(map(len, rows))], np.int64),
    ]


def filled(recipe: Callable, name: str, oracle: str, types: Sequence[str]) -> Fixture:
    fixture = Fixture(f"{recipe.__name__}_{name}", oracle)
    for type in types:
        recipe(fixture, type)
    return fixture


def all_fixtures() -> Iterator[Fixture]:
    for recipe in (split, split_v, concatenation, gather_nd):
        for type in MAIN_TYPES:
            is_lacking = recipe is gather_nd and type in ("int16", "int32")
            yield filled(recipe, type, LITERT if is_lacking else MICRO, [type])
        yield filled(recipe, "other_types", NUMPY, OTHER_TYPES)
    yield filled(gather_nd, "string", LITERT, ["string"])
    for recipe in (conv_2d, depthwise_conv_2d, fully_connected, pool_2d, add, reshape, activations):
        for type in ("float32", "int8"):
            yield filled(recipe, type, MICRO, [type])
    for type in ("int8", "int16", "uint8"):
        yield filled(quantize, type, LITERT if type == "uint8" else MICRO, [type])
    yield run_time_sizes()
    yield rescaling_concatenation()
    # StringSplit cuts at any byte of the delimiter and drops empty tokens; V2 does neither.
    yield string_split(
        "StringSplit", ["a,b; c", "", ",d"], [",;", ""],
        [[["a", "b", " c"], [], ["d"]], [list("a,b; c"), [], [",", "d"]]],
    )  # fmt: skip
    yield string_split(
        "StringSplitV2", ["a<><>b <c", "", " d  e"], ["<>", ""],
        [[["a", "", "b <c"], [""], [" d  e"]], [["a<><>b", "<c"], [], ["d", "e"]]],
    )  # fmt: skip


def save_all(folder: Path) -> None:
    for number, fixture in enumerate(all_fixtures()):
        fixture.save(folder, "tflite" if number % 3 else "circle")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as draft:  # a peer's refusal leaves the old ones in place
        save_all(Path(draft, "fixtures"))
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(Path(draft, "fixtures"), FOLDER)
