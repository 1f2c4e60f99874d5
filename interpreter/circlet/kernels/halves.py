"""float16 at the ends of work that is done in float32."""

import numpy as np

from circlet.native.routines.plain_functions import PlainFunction
from circlet.runtime import Recorder


def convert_halves(recorder: Recorder, target: np.ndarray, source: np.ndarray) -> None:
    """From float16 to float32, or back. The source is contiguous."""
    function = PlainFunction("to_half" if target.dtype == np.float16 else "from_half", 4)
    result = target if target.flags.c_contiguous else recorder.scratch(target.shape, target.dtype)
    if result.size:
        recorder.map(function, result, [source])
    recorder.copy(target, result)
