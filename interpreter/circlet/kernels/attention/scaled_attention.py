"""The internal SCALED_ATTENTION, of queries, keys, values and perhaps a mask.

Its attributes are the `scale` of the scores, and `views` of the output and then of each input.
"""

from circlet.kernels.attention.attend import Attention, attend
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_scaled_attention(op: Node, context: Context) -> None:
    """The nodes that it stands for have checked the operands, and given the output its shape."""


def execute_kernel_scaled_attention(op: Node, recorder: Recorder) -> None:
    pairs = zip(op.attributes["views"], (op.output, *op.inputs), strict=True)
    target, queries, keys, values, *masks = (view.of(tensor.array) for view, tensor in pairs)
    mask = masks[0] if masks else None
    attend(recorder, Attention(target, queries, keys.mT, values, mask, op.attributes["scale"]))


register(
    "SCALED_ATTENTION",
    configure_kernel_scaled_attention,
    execute_kernel_scaled_attention,
    inputs=(3, 4),
    is_internal=True,
)
