"""All that a kernel may ask of a target, and the answers that hold unless the target differs."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from circlet.model import Options


class Sums(NamedTuple):
    """What decides how a layer's sums are rounded, besides its types."""

    bias_type: str | None
    is_per_tensor: bool
    options: Options


Rounding = Callable[[Sums], str]  # gives "twice", "wide" or "real", as in docs/numerics.md
Ratio = Callable[[float, Any, float], Any]  # of the source's, the weights' and the result's scales


def twice(sums: Sums) -> str:
    return "twice"


def wide(sums: Sums) -> str:
    return "wide"


def wide_by_bias(sums: Sums) -> str:
    return "twice" if sums.bias_type in ("int32", None) else "wide"


def _wide_by_declared_bias(sums: Sums) -> str:
    return "twice" if (sums.bias_type or sums.options.quantized_bias_type) == "int32" else "wide"


def _wide_unless_int32_bias(sums: Sums) -> str:
    """tflite-micro always sums in 64 bits, but misreads an int32 bias: LiteRT decides that."""
    return "twice" if sums.bias_type == "int32" else "wide"


def _real_if_plain(sums: Sums) -> str:
    is_shuffled = sums.options.weights_format == "SHUFFLED4x16INT8"
    return "real" if sums.is_per_tensor and not is_shuffled else "twice"


def in_float64(source: float, weights: Any, result: float) -> Any:
    return source * np.float64(weights) / result


def product_in_float32(source: float, weights: Any, result: float) -> Any:
    return np.float64(_finite(np.float32(source) * np.float32(weights))) / result


def in_float32(source: float, weights: Any, result: float) -> Any:
    return np.float64(_finite(np.float32(source) * np.float32(weights) / np.float32(result)))


def _finite(values: Any) -> Any:
    return np.minimum(values, np.finfo(np.float32).max)


class Arithmetic(NamedTuple):
    """Of one operator on one set of types."""

    rounding: Rounding = twice
    ratio: Ratio = in_float64
    ratio_by_channel: Ratio = in_float64
    is_symmetric: bool = False  # results stop at -127 or -32767
    applies_activation: bool = True
    is_hybrid: bool = True  # floats are quantised to meet 8-bit weights
    sum_shift: int = 20  # the fraction bits that the operands of a sum get
    quantizing_type: str = "float32"  # in which a real value is divided by its scale
    image_mean: Literal["divided multiplier", "divided result", "divided ratio"] = (
        "divided multiplier"
    )
    curve: Literal["fixed point", "rounded float", "truncated float"] = "fixed point"
    first_output: Literal["carried", "zero point", "stored zero"] = "carried"  # of a run's LSTM
    new_state: Literal["saturated", "wrapped"] = "saturated"  # SVDF's, from 16 bits to 8


class Clause(NamedTuple):
    operators: list[str]
    types: list[str]
    changes: dict[str, Any]


def computes(operators: str, types: str, **changes: Any) -> Clause:
    """Fields of `Arithmetic` for these operators. Later clauses win.

    A type is the input's. In "a:b", b is that of a layer's weights, or else of the result.
    """
    return Clause(operators.split(), types.split(), changes)


CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV"
LUCI_RATIOS: dict[str, Any] = {"ratio": product_in_float32, "ratio_by_channel": product_in_float32}

DEFAULT_CLAUSES = (
    # tflite-micro's portable kernels
    computes("ADD SUB", "int16", sum_shift=15),
    computes("DEPTHWISE_CONV_2D BATCH_MATMUL UNIDIRECTIONAL_SEQUENCE_LSTM", "int16", rounding=wide),
    computes("CONV_2D FULLY_CONNECTED", "int16", rounding=_wide_by_declared_bias),
    computes("TRANSPOSE_CONV", "int16", rounding=_wide_unless_int32_bias),
    # LiteRT's reference kernels, for what tflite-micro lacks
    computes("FULLY_CONNECTED", "uint8", rounding=_real_if_plain),
    computes("FULLY_CONNECTED", "int16:int16", rounding=wide),
    # luci-interpreter, for what only Circle has
    computes(CONVOLUTIONS, "uint8", ratio_by_channel=product_in_float32),
    computes(CONVOLUTIONS, "int16:int16", rounding=wide, is_symmetric=True, **LUCI_RATIOS),
)
