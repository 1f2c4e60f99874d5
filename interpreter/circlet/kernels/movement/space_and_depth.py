"""DEPTH_TO_SPACE and SPACE_TO_DEPTH."""

from circlet.kernels.checks import require, require_positive, require_rank
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import View, configure_view, execute_kernel_view
from circlet.runtime import Context, Node, register


def configure_kernel_depth_to_space(op: Node, context: Context) -> None:
    block = _block_size(op)
    batch, height, width, depth = op.inputs[0].shape
    require(depth % block**2 == 0, f"the depth {depth} is no multiple of {block} x {block}")
    view = _swapping(batch * height, width, block)
    configure_view(op, context, view, (batch, height * block, width * block, depth // block**2))


def configure_kernel_space_to_depth(op: Node, context: Context) -> None:
    block = _block_size(op)
    batch, height, width, depth = op.inputs[0].shape
    require(
        height % block == width % block == 0,
        f"blocks of {block} x {block} do not fill an image of {height} x {width}",
    )
    view = _swapping(batch * height // block, block, width // block)
    configure_view(op, context, view, (batch, height // block, width // block, depth * block**2))


def _block_size(op: Node) -> int:
    require_rank(op.inputs[0], 4)
    require_positive(block_size=op.options.block_size)
    return op.options.block_size


def _swapping(bands: int, first: int, second: int) -> View:
    """In a band of blocks, both operators swap the rows of a block with the blocks."""
    return lambda values: values.reshape(bands, first, second, -1).swapaxes(1, 2)


register(
    "DEPTH_TO_SPACE",
    configure_kernel_depth_to_space,
    execute_kernel_view,
    types=ANY,
    options="DepthToSpaceOptions",
)
register(
    "SPACE_TO_DEPTH",
    configure_kernel_space_to_depth,
    execute_kernel_view,
    types=ANY,
    options="SpaceToDepthOptions",
)
