"""RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL and MULTINOMIAL. With seeds they give LiteRT's stream."""

from collections.abc import Callable
from functools import partial

import numpy as np

from circlet.budget import STEP_WORK
from circlet.kernels.carried import carried
from circlet.kernels.checks import integer_of, integers_of, require, require_rank, require_type
from circlet.kernels.element_types import FLOAT32, INDICES
from circlet.kernels.random.generators import blocks_for, philox
from circlet.native.rounding import wrap_32
from circlet.runtime import Context, Node, Recorder, register

_BLOCKS_PER_SAMPLE = 512  # what TensorFlow sets aside for MULTINOMIAL, and LiteRT skips too


def configure_kernel_random(op: Node, context: Context) -> None:
    (shape,) = op.inputs
    require_rank(shape, 1)
    op.output.shape = integers_of(context, shape)


def execute_kernel_random_uniform(op: Node, recorder: Recorder) -> None:
    draw = _generator(op, recorder, op.output.size)
    recorder.compute(op, lambda _: _uniform(draw()).reshape(op.output.shape))


def execute_kernel_random_standard_normal(op: Node, recorder: Recorder) -> None:
    count = op.output.size
    draw = _generator(op, recorder, count + count % 2)

    def box_muller(_: np.ndarray) -> np.ndarray:
        first, second = _uniform(draw()).reshape(-1, 2).T
        radius = np.sqrt(-2 * np.log(np.maximum(first, 1e-7)))
        angle = (np.float64(2 * np.pi) * second).astype(np.float32)
        pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
        return pairs.ravel()[:count].reshape(op.output.shape)

    recorder.compute(op, box_muller)


def configure_kernel_multinomial(op: Node, context: Context) -> None:
    logits, samples = op.inputs
    require_type(op.output, INDICES)
    require_rank(logits, 2)
    require(logits.shape[1] > 0, f"{logits} has shape {list(logits.shape)}, and so no classes")
    op.output.shape = (logits.shape[0], integer_of(context, samples))


def execute_kernel_multinomial(op: Node, recorder: Recorder) -> None:
    rows, samples = op.output.shape
    blocks = rows * 4 * blocks_for(samples, 4) * _BLOCKS_PER_SAMPLE
    draw = _generator(op, recorder, 2 * rows * samples, blocks)

    def sample(logits: np.ndarray, _: np.ndarray) -> np.ndarray:
        recorder.budget.spend(STEP_WORK * rows)
        high, low = draw().reshape(-1, 2).T
        shares = ((high & 2**20 - 1) * 2.0**32 + low).reshape(rows, samples) / 2**52
        finite = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
        peaks = finite.max(axis=1, keepdims=True)
        totals = np.exp(finite - np.nan_to_num(peaks)).cumsum(axis=1)
        picks = [
            total.searchsorted(share * total[-1], "right")
            for total, share in zip(totals, shares, strict=True)
        ]
        return np.reshape(picks, (rows, samples))

    recorder.compute(op, sample)


def _generator(
    op: Node, context: Context, count: int, blocks: int | None = None
) -> Callable[[], np.ndarray]:
    """A function for the next `count` words. It moves on by `blocks`, or else by those it used."""
    seeds = op.options.seed, op.options.seed2
    if any(seeds):
        key, stream = (wrap_32(seed) % 2**64 for seed in seeds)  # LiteRT keeps them as int32
    else:
        key, stream = np.random.SeedSequence().generate_state(2, np.uint64).tolist()
    state = carried(op, context, "generator", (3,), np.uint64, [key, 0, stream])

    def draw() -> np.ndarray:
        key, counter, stream = state.tolist()
        state[1:2] += blocks_for(count, 4) if blocks is None else blocks
        return philox(context.budget, key, counter, stream, count)

    return draw


def _uniform(words: np.ndarray) -> np.ndarray:
    """In [0, 1), from the low 23 bits."""
    return (words & 2**23 - 1).astype(np.float32) / 2**23


_register = partial(register, types=FLOAT32, options="RandomOptions", is_pure=False)
_register("RANDOM_UNIFORM", configure_kernel_random, execute_kernel_random_uniform, typed_by=None)
_register(
    "RANDOM_STANDARD_NORMAL",
    configure_kernel_random,
    execute_kernel_random_standard_normal,
    typed_by=None,
)
_register("MULTINOMIAL", configure_kernel_multinomial, execute_kernel_multinomial, inputs=2)
