"""GATHER_ND."""

import math

import numpy as np

from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.native.routine import Call
from circlet.native.routines.gather import GatherSlices
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_gather_nd(op: Node, graph: RuntimeGraph) -> None:
    source, indices = op.inputs
    require_same_type(source, op.output)
    require_type(indices, ("int16", *INDICES))
    require(indices.rank > 0, f"{indices} is a scalar, expected rows of index components")
    depth = indices.shape[-1]
    require(depth <= source.rank, f"indices have {depth} components for rank {source.rank}")
    op.output.shape = (*indices.shape[:-1], *source.shape[depth:])


def execute_kernel_gather_nd(op: Node, graph: RuntimeGraph) -> None:
    source, indices = (tensor.array for tensor in op.inputs)
    depth, count = indices.shape[-1], math.prod(indices.shape[:-1])
    dimensions = np.array(source.shape[:depth], np.int64)
    rows = indices.reshape(count, depth)
    if depth == 0:
        graph.copy(op.output.array, source)
    elif source.dtype == object:
        graph.call(lambda: _check_indices(rows, dimensions))
        graph.compute(op, lambda *_: source[tuple(rows.T)].reshape(op.output.shape))
    else:
        target = op.output.array
        record = GatherSlices.Record(
            target, source, rows, dimensions, depth, target.nbytes // count
        )
        call = Call(GatherSlices(indices.dtype.name), record, count)
        graph.launch(call, explain=lambda: _first_fault(rows, dimensions))


def _check_indices(rows: np.ndarray, dimensions: np.ndarray) -> None:
    fault = _first_fault(rows, dimensions)
    require(not fault, fault)


def _first_fault(rows: np.ndarray, dimensions: np.ndarray) -> str:
    faulty = rows[((rows < 0) | (rows >= dimensions)).any(axis=1)]
    if not len(faulty):
        return ""
    return f"the index {faulty[0].tolist()} is out of range for the axes {dimensions.tolist()}"


register("GATHER_ND", configure_kernel_gather_nd, execute_kernel_gather_nd, types=ANY, inputs=2)
