"""WHERE: the coordinates of the stored values that are not zero."""

import numpy as np

from circlet.kernels.checks import require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.kernels.numpy_steps import pieces
from circlet.runtime import Context, Node, Recorder, register

_FEW = 2**16  # coordinates, which need not be counted before they are made


def configure_kernel_where(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.is_dynamic = True


def execute_kernel_where(op: Node, recorder: Recorder) -> None:
    def find_coordinates(condition: np.ndarray) -> np.ndarray:
        if 0 < condition.ndim * condition.size <= _FEW:
            return np.array(condition.nonzero()).T
        flat = condition.reshape(-1)
        count = sum(int(np.count_nonzero(flat[piece])) for piece in pieces(flat.size))
        shape = count, condition.ndim
        recorder.budget.check_temporary(str(op.output), shape, np.dtype(np.int64))
        rest = coordinates = np.empty(shape, np.int64)
        for piece in pieces(flat.size if condition.ndim else 0, condition.ndim):
            places = flat[piece].nonzero()[0] + piece.start
            rows, rest = rest[: len(places)], rest[len(places) :]
            for axis, length in reversed(list(enumerate(condition.shape))):
                quotients = places // length
                rows[:, axis], places = places - quotients * length, quotients
        return coordinates

    recorder.compute(op, find_coordinates)


register("WHERE", configure_kernel_where, execute_kernel_where, types=("bool", *NUMBERS))
