"""STABLEHLO_RNG_BIT_GENERATOR. The model passes the state in, so the operator has none."""

from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.random.generators import draw
from circlet.native.routines.random import Philox, Threefry
from circlet.runtime import Context, Node, Recorder, register

_STATE_SIZES = {"DEFAULT": (2, 3), "PHILOX": (2, 3), "THREEFRY": (2,)}


def configure_kernel_rng_bit_generator(op: Node, context: Context) -> None:
    (state,), (next_state, bits), algorithm = op.inputs, op.outputs, op.options.algorithm
    require_same_type(state, next_state)
    require_type(bits, ("int32", "uint32", "int64", "uint64"))
    if algorithm not in _STATE_SIZES:
        raise DeclarationError(f"the algorithm is {algorithm}, expected PHILOX or THREEFRY")
    shapes = [[size] for size in _STATE_SIZES[algorithm]]
    require(
        list(state.shape) in shapes,
        f"{state} has shape {list(state.shape)}, expected {' or '.join(map(str, shapes))}",
    )
    next_state.shape, bits.shape = state.shape, bits.spec.shape


def execute_kernel_rng_bit_generator(op: Node, recorder: Recorder) -> None:
    next_state, bits = op.outputs
    generator = Threefry() if op.options.algorithm == "THREEFRY" else Philox()
    recorder.copy(next_state.array, op.inputs[0].array)
    draw(recorder, generator, next_state.array, bits.array)


register(
    "STABLEHLO_RNG_BIT_GENERATOR",
    configure_kernel_rng_bit_generator,
    execute_kernel_rng_bit_generator,
    types=["uint64"],
    outputs=2,
    options="StablehloRngBitGeneratorOptions",
)
