"""The results that a data set expects, as real values."""

import numpy as np

from circlet.data.meanings import Meaning, Values
from circlet.data.readers import read_item
from circlet.data.roles import may_be_stored_elsewhere
from circlet.data.shapes import sample_shape
from circlet.data.storing import from_written
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.values import dequantize, to_type


def real_expected(value: np.ndarray | bytes | Values, spec: TensorSpec, raw: bool) -> np.ndarray:
    """Of one sample."""
    what = f"the expected output {spec.name!r}"
    values = read_item(value, spec)
    array = values.array[0, ...]
    if values.meaning is Meaning.WRITTEN:
        array = from_written(array, spec, raw)
    if spec.dtype == object:
        return to_type(array, spec, what)
    if array.dtype.kind not in "biufc":
        raise InputError(f"{what} is {array.dtype}, expected numbers")
    if may_be_stored_elsewhere(array.dtype, spec):
        raise InputError(f"{what} is {array.dtype}, but the output is {spec.type}: save floats")
    if not spec.quantization or (array.dtype.kind == "f" and not raw):
        return array
    if array.dtype != spec.dtype and not raw:
        raise InputError(
            f"{what} is quantised {spec.type}, and {array.dtype} values may be real or stored: "
            "save real ones as floats, or give --raw for stored ones"
        )
    shape = sample_shape(array.shape, spec) or array.shape
    return dequantize(to_type(array, spec, what).reshape(shape), spec)
