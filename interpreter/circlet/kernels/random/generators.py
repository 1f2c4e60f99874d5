"""Records the drawing of random words."""

import numpy as np

from circlet.native.routine import Call
from circlet.native.routines.random import AdvanceCounter, Generator
from circlet.runtime import Recorder

_ITEM_COST = 160


def draw(
    recorder: Recorder,
    generator: Generator,
    state: np.ndarray,
    target: np.ndarray,
    blocks: int | None = None,
) -> None:
    """Fill the target, then move the state on by `blocks`, or else by those that were used."""
    words = target.nbytes // 4
    used = blocks_for(words, generator.block_words)
    if items := blocks_for(used, generator.BLOCKS):
        record = Generator.Record(state, 2 if state.size == 3 else 0, target, words)
        recorder.launch(Call(generator, record, items, items * _ITEM_COST))
    recorder.launch(Call(AdvanceCounter(), AdvanceCounter.Record(state, blocks or used)))


def blocks_for(count: int, block_words: int) -> int:
    return -(-count // block_words)
