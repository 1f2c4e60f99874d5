import numpy as np

from circlet.kernels.activation import float_limits
from circlet.native.memory import address_of_array
from circlet.native.program import Program
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.scan import scan_call


def test_running_total_over_strided_views():
    source = np.arange(30, dtype=np.float32).reshape(2, 5, 3).swapaxes(0, 1)[::-1]
    target, (current, total) = np.zeros((5, 2, 4), np.float32), np.zeros((2, 2, 3), np.float32)
    limits = float_limits()
    body = Program([map_call(FloatFunction("add"), total, [total, current], limits)])
    program = Program([scan_call(body, source, current, total, target[..., 1:])])
    assert program.run() is None
    np.testing.assert_array_equal(target[..., 1:], source.cumsum(axis=0))
    assert not target[..., 0].any()
    # Relocation must find the body's arrays too.
    assert address_of_array(limits) in [address for _, address in program.pointers(0)]
