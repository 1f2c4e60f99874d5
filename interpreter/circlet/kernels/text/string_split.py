"""TensorFlow's StringSplit and StringSplitV2, which the converter writes as Flex operators."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from circlet.budget import ELEMENT_WORK, STEP_WORK, Budget
from circlet.kernels.checks import require, require_rank, require_type
from circlet.kernels.option_map import OptionMap
from circlet.native.rounding import INT32_MIN
from circlet.runtime import Context, Node, Recorder, register

Splitter = Callable[[bytes, bytes], list[bytes]]


def configure_kernel_string_split(op: Node, context: Context) -> None:
    texts, delimiter = op.inputs
    require_rank(texts, 1)
    require_type(delimiter, ["string"])
    require(delimiter.size == 1, f"{delimiter} has {delimiter.size} strings, expected one")
    for output, kind in zip(op.outputs, ("int64", "string", "int64"), strict=True):
        require_type(output, [kind])
        output.is_dynamic = True
    attributes = OptionMap(op.operator)
    if op.name == "FlexStringSplit":
        op.prepared = partial(_split_at_any, skip_empty=attributes.flag("skip_empty", True))
    else:
        limit = attributes.integer("maxsplit", INT32_MIN, default=-1)
        op.prepared = partial(_split_at_sequence, limit=limit)


def execute_kernel_string_split(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, partial(_sparse_tokens, recorder.budget, op.prepared))


def _sparse_tokens(
    budget: Budget, split: Splitter, texts: np.ndarray, delimiter: np.ndarray
) -> tuple[np.ndarray, list[bytes], list[int]]:
    most_tokens = sum(map(len, texts)) + len(texts)
    budget.check_temporary("the tokens", (most_tokens, 8), np.int64)  # as Python objects
    budget.spend(len(texts) * (STEP_WORK + ELEMENT_WORK * len(delimiter.item())))
    rows = [split(text, delimiter.item()) for text in texts]
    places = [(number, place) for number, row in enumerate(rows) for place in range(len(row))]
    tokens = [token for row in rows for token in row]
    return np.reshape(places, (-1, 2)), tokens, [len(rows), max(map(len, rows), default=0)]


def _split_at_any(text: bytes, delimiters: bytes, skip_empty: bool) -> list[bytes]:
    if not delimiters or not text:
        return [bytes([byte]) for byte in text]
    tokens = re.split(b"[" + re.escape(delimiters) + b"]", text)
    return [token for token in tokens if token or not skip_empty]


def _split_at_sequence(text: bytes, separator: bytes, limit: int) -> list[bytes]:
    tokens = text.split(separator or None, limit)
    # At white space, TensorFlow emits the rest after the last cut even if it is empty.
    return [*tokens, b""] if not separator and 0 < limit == len(tokens) else tokens


for _name in ("FlexStringSplit", "FlexStringSplitV2"):
    register(
        _name,
        configure_kernel_string_split,
        execute_kernel_string_split,
        types=["string"],
        inputs=2,
        outputs=3,
    )
