"""Where a sliding window lies along one axis."""

from typing import NamedTuple

from circlet.errors import ModelError
from circlet.kernels.checks import require_positive
from circlet.kernels.option_map import OptionMap
from circlet.model import Options
from circlet.runtime import Node


class Window(NamedTuple):
    size: int  # of the input
    taps: int
    stride: int
    dilation: int
    before: int  # padding
    outputs: int

    @property
    def reach(self) -> int:
        """The length of padded input that all windows cover together."""
        return (self.outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def padded_size(self) -> int:
        return max(self.reach, self.before + self.size)

    def compact(self) -> "Window":
        """The same sums with less padding, where the taps lie so far apart that at most one of
        them ever meets the input.
        """
        travel = (self.outputs - 1) * self.stride
        dilation = self.size + travel + 1
        if self.dilation <= dilation or not self.outputs:
            return self
        tap = min(max(-((travel - self.before) // self.dilation), 0), self.taps - 1)
        start = min(max(tap * self.dilation - self.before, -travel - 1), self.size)
        return self._replace(dilation=dilation, before=tap * dilation - start)


def slide(size: int, taps: int, stride: int, dilation: int, padding: str) -> Window:
    require_positive(stride=stride, dilation=dilation, filter_size=taps)
    extent = (taps - 1) * dilation + 1
    if padding == "SAME":
        count = -(-size // stride)
        before = max(0, (count - 1) * stride + extent - size) // 2
    elif padding == "VALID":
        count, before = (size - extent) // stride + 1 if size else 0, 0
    else:
        raise ModelError(f"the padding is {padding}, expected SAME or VALID")
    if count < 0:
        raise ModelError(f"a window of {extent} does not fit an axis of {size} without padding")
    return Window(
        size, taps, stride if count > 1 else 1, dilation if taps > 1 else 1, before, count
    )


def slide_2d(
    shape: tuple[int, ...], taps: tuple[int, ...], options: Options
) -> tuple[Window, Window]:
    """Down and across an NHWC shape."""
    down, across = (getattr(options, f"dilation_{axis}_factor", 1) for axis in "hw")
    return (
        slide(shape[1], taps[0], options.stride_h, down, options.padding),
        slide(shape[2], taps[1], options.stride_w, across, options.padding),
    )


def slide_by_attributes(shape: tuple[int, ...], attributes: OptionMap) -> list[Window]:
    """Along the inner axes of a shape, for one of TensorFlow's poolings."""
    sizes, padding = shape[1:-1], attributes.choice("padding", ("SAME", "VALID"))
    taps, strides = (attributes.spatial(name, len(sizes)) for name in ("ksize", "strides"))
    return [slide(*axis, 1, padding) for axis in zip(sizes, taps, strides, strict=True)]


def pointwise(size: int) -> Window:
    return Window(size, 1, 1, 1, 0, size)


def with_padding(op: Node, windows: tuple[Window, ...]) -> tuple[Window, ...]:
    """The source is then the image as it was before the PAD."""
    if "padding" not in op.attributes:
        return windows
    axes = zip(windows, op.inputs[0].shape[1:3], op.attributes["padding"], strict=True)
    return tuple(each._replace(size=size, before=each.before + more) for each, size, more in axes)
