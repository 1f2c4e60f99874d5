"""A loop over time, whose body is a program."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.program import Program
from circlet.native.routine import Address, Call, Integer, Routine


class Scan(Routine):
    """For each step: current = source[step]; run the body; target[step] = latest.

    Sizes and strides are in bytes.
    """

    class Record(NamedTuple):
        step_count: Integer
        row_count: Integer
        function: Integer
        body: Integer
        body_length: Integer
        source: Address
        source_step_stride: Integer
        source_row_stride: Integer
        current: Address
        current_row_size: Integer
        target: Address
        target_step_stride: Integer
        target_row_stride: Integer
        latest: Address
        latest_row_size: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(0, record.step_count) as step:
            source, size = record.source + step * record.source_step_stride, record.current_row_size
            with code.loop(0, record.row_count) as row:
                code.move(
                    record.current + row * size, source + row * record.source_row_stride, size
                )
            code.call(record.function, record.body, 0, record.body_length)
            target, size = record.target + step * record.target_step_stride, record.latest_row_size
            with code.loop(0, record.row_count) as row:
                code.move(target + row * record.target_row_stride, record.latest + row * size, size)


def scan_call(
    body: Program, source: np.ndarray, current: np.ndarray, latest: np.ndarray, target: np.ndarray
) -> Call:
    """The source and target are views [steps, rows, values]. The body must be unable to fail."""
    record = Scan.Record(
        step_count=len(source),
        row_count=len(current),
        function=body.function,
        body=body.record,
        body_length=len(body.calls),
        source=source,
        source_step_stride=source.strides[0],
        source_row_stride=source.strides[1],
        current=current,
        current_row_size=current[0].nbytes,
        target=target,
        target_step_stride=target.strides[0],
        target_row_stride=target.strides[1],
        latest=latest,
        latest_row_size=latest[0].nbytes,
    )
    return Call(Scan(), record, 1, len(source) * sum(call.cost for call in body.calls), body)
