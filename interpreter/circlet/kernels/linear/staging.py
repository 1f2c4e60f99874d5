"""The source of a product, padded and in the type that the routine reads."""

import numpy as np

from circlet.kernels.window import Window
from circlet.native.routine import Call
from circlet.native.routines.stage import Stage
from circlet.runtime import Recorder


def stage(
    recorder: Recorder, source: np.ndarray, down: Window, across: Window, dtype: str, padding: int
) -> np.ndarray:
    """A copy of a contiguous NHWC image in scratch memory, where reading past the end is safe."""
    batch, height, width, channels = source.shape
    staged = recorder.scratch((batch, down.padded_size, across.padded_size, channels), dtype)
    record = Stage.Record(
        source=source,
        height=height,
        length=width * channels,
        target=staged,
        target_height=down.padded_size,
        target_length=across.padded_size * channels,
        top=down.before,
        left=across.before * channels,
        padding=padding,
    )
    routine = Stage(source.dtype.name, dtype)
    recorder.launch(Call(routine, record, batch * down.padded_size, staged.nbytes // 24))
    return staged
