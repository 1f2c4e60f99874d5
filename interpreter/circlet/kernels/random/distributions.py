"""RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL and MULTINOMIAL. With seeds they give LiteRT's stream."""

from functools import partial

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import (
    integer_of,
    require,
    require_rank,
    require_type,
    shape_in,
)
from circlet.kernels.element_types import FLOAT32, INDICES
from circlet.kernels.random.generators import blocks_for, draw
from circlet.native.rounding import wrap_32
from circlet.native.routine import Call
from circlet.native.routines.random import BoxMuller, Multinomial, Philox
from circlet.native.routines.ranking import heap_cost
from circlet.native.routines.turns import in_turns
from circlet.runtime import Context, Node, Recorder, register

_BLOCKS_PER_SAMPLE = 512  # what TensorFlow sets aside for MULTINOMIAL, and LiteRT skips too
_FUNCTION_COST = 32  # of the C library's exp, log, sin and cos


def configure_kernel_random(op: Node, context: Context) -> None:
    (shape,) = op.inputs
    require_rank(shape, 1)
    op.output.shape = shape_in(context, shape)


def execute_kernel_random_uniform(op: Node, recorder: Recorder) -> None:
    draw(recorder, Philox(is_uniform=True), _state(op, recorder), op.output.array)


def execute_kernel_random_standard_normal(op: Node, recorder: Recorder) -> None:
    pairs = blocks_for(op.output.size, 2)
    uniform = recorder.scratch((pairs, 2), np.float32)
    draw(recorder, Philox(is_uniform=True), _state(op, recorder), uniform)
    record = BoxMuller.Record(uniform, op.output.array, op.output.size)
    recorder.launch(Call(BoxMuller(), record, pairs, pairs * 3 * _FUNCTION_COST))


def configure_kernel_multinomial(op: Node, context: Context) -> None:
    logits, samples = op.inputs
    require_type(op.output, INDICES)
    require_rank(logits, 2)
    require(logits.shape[1] > 0, f"{logits} has shape {list(logits.shape)}, and so no classes")
    op.output.shape = (logits.shape[0], integer_of(context, samples))


def execute_kernel_multinomial(op: Node, recorder: Recorder) -> None:
    logits, (rows, samples) = op.inputs[0], op.output.shape
    classes, blocks = logits.shape[1], rows * 4 * blocks_for(samples, 4) * _BLOCKS_PER_SAMPLE
    words = recorder.scratch((rows, samples, 2), np.uint32)
    draw(recorder, Philox(), _state(op, recorder), words, blocks)
    if not words.size:
        return
    totals = recorder.scratch((rows, 2 + classes), np.float64)
    record = Multinomial.Record(logits.array, words, totals, op.output.array, classes, samples)
    cost = rows * (classes * _FUNCTION_COST + samples * heap_cost(classes))
    call = Call(Multinomial(op.output.type), record, rows, cost)
    for part in in_turns(recorder.budget, call, 2 * classes + samples):
        recorder.launch(part)


def _state(op: Node, recorder: Recorder) -> np.ndarray:
    seeds = op.options.seed, op.options.seed2
    if any(seeds):
        key, stream = (wrap_32(seed) % 2**64 for seed in seeds)  # LiteRT keeps them as int32
    else:
        key, stream = np.random.SeedSequence().generate_state(2, np.uint64).tolist()
    return carried(op, recorder, "generator", (3,), np.uint64, [key, 0, stream])


_register = partial(register, types=FLOAT32, options="RandomOptions", is_pure=False)
_register("RANDOM_UNIFORM", configure_kernel_random, execute_kernel_random_uniform, typed_by=None)
_register(
    "RANDOM_STANDARD_NORMAL",
    configure_kernel_random,
    execute_kernel_random_standard_normal,
    typed_by=None,
)
_register("MULTINOMIAL", configure_kernel_multinomial, execute_kernel_multinomial, inputs=2)
