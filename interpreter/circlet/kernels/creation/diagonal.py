"""MATRIX_DIAG and MATRIX_SET_DIAG."""

import numpy as np

from circlet.kernels.checks import (
    require_least_rank,
    require_same_type,
    require_shape,
)
from circlet.kernels.element_types import FIXED_SIZE
from circlet.kernels.movement.views import fill
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_matrix_diag(op: Node, context: Context) -> None:
    diagonal = op.inputs[0]
    require_same_type(diagonal, op.output)
    require_least_rank(diagonal, 1)
    op.output.shape = (*diagonal.shape, diagonal.shape[-1])


def execute_kernel_matrix_diag(op: Node, recorder: Recorder) -> None:
    fill(recorder, op.output.array, np.zeros((), op.output.dtype))
    _write_diagonal(recorder, op.output.array, op.inputs[0].array)


def configure_kernel_matrix_set_diag(op: Node, context: Context) -> None:
    source, diagonal = op.inputs
    require_same_type(source, diagonal, op.output)
    require_least_rank(source, 2)
    require_shape(diagonal, (*source.shape[:-2], min(source.shape[-2:])))
    op.output.shape = source.shape


def execute_kernel_matrix_set_diag(op: Node, recorder: Recorder) -> None:
    recorder.copy(op.output.array, op.inputs[0].array)
    _write_diagonal(recorder, op.output.array, op.inputs[1].array)


def _write_diagonal(recorder: Recorder, matrices: np.ndarray, diagonal: np.ndarray) -> None:
    flat, step = matrices.reshape(*matrices.shape[:-2], -1), matrices.shape[-1] + 1
    recorder.copy(flat[..., : diagonal.shape[-1] * step : step], diagonal)


register("MATRIX_DIAG", configure_kernel_matrix_diag, execute_kernel_matrix_diag, types=FIXED_SIZE)
register(
    "MATRIX_SET_DIAG",
    configure_kernel_matrix_set_diag,
    execute_kernel_matrix_set_diag,
    types=FIXED_SIZE,
    inputs=2,
)
