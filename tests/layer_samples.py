"""Random operands for operators with weights, and their results by the written formulas."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    feed,
    random_quantization,
    random_values,
    single_operator,
)
from peer_checks import PEERS

NARROW_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1)}
RANGES = {"NONE": (-np.inf, np.inf), "RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
CHANNELS = (1, 2, 3, 5, 8, 15, 16, 17, 24, 32, 40, 67)


class Form(NamedTuple):
    """A number format. `judge` is a peer, or else the name of the formula that rounds the sums."""

    source: str
    weights: str
    bias: str | None
    judge: str
    is_per_channel: bool = True
    output: str | None = None

    def __str__(self):
        return "-".join(str(field) for field in self if field is not None)


FLOAT = Form("float32", "float32", "float32", "float")
INT8 = Form("int8", "int8", "int32", "micro")
UINT8 = Form("uint8", "uint8", "int32", "litert", is_per_channel=False)
INT16 = Form("int16", "int8", "int64", "micro")


def generator(seed, form):
    return np.random.default_rng([seed, *str(form).encode()])


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


class Sample:
    """With `is_extreme`, multipliers run from dead channels to left shifts.

    `axis` is that of the output channels in the weights. `live` names the operands, of "weights"
    and "bias", that are inputs of the model.
    """

    def __init__(self, rng, form, source_shape, weight_shape, axis=0, is_extreme=False, live=()):
        self.form, self.axis, self.channels = form, axis, weight_shape[axis]
        self.activation = pick(rng, ["NONE", *RANGES])
        values = random_values(rng, source_shape, form.source)
        self.source = Input(values, **random_quantization(rng, form.source))
        dtype = form.output or form.source
        self.output = Output((), dtype, **random_quantization(rng, dtype))
        kinds = [Input if name in live else Constant for name in ("weights", "bias")]
        self.weights = self._weights(rng, kinds[0], weight_shape, is_extreme)
        self.bias = form.bias and self._bias(rng, kinds[1])

    def _weights(self, rng, kind, shape, is_extreme):
        name, terms = self.form.weights, max(math.prod(shape) / max(self.channels, 1), 1)
        if "float" in name:
            return kind((rng.normal(size=shape) / terms**0.5).astype(name), name)
        low, high = NARROW_RANGES.get(name) or (np.iinfo(name).min, np.iinfo(name).max)
        count = self.channels if self.form.is_per_channel else 1
        scales = 2 ** rng.uniform(-1, 1, count) / (high - low) / terms**0.5
        if self.form.source != "float32":
            steps = np.iinfo(self.output.type).max / np.iinfo(self.form.source).max
            to_ratio = self.output.details["scale"] / self.source.details["scale"]
            scales *= steps * to_ratio
            if is_extreme:
                scales = 2 ** rng.choice([-40, -31, -22, -12, -1, 0, 1, 3.3], count) * to_ratio
        values = rng.integers(
            max(low, -127) if self.form.source == "float32" else low, high + 1, shape
        )
        if is_extreme:  # few terms, so that large multipliers do not always saturate
            values = np.where(rng.random(shape) < 2 / terms, np.sign(values), 0)
        zero_points = rng.integers(high // 3, high * 2 // 3, count) if low == 0 else [0]
        stored = values.astype(name if name not in NARROW_RANGES else name[:-1] + "8")
        return kind(stored, name, scale=scales, zero_point=zero_points, axis=self.axis)

    def _bias(self, rng, kind):
        name = self.form.bias
        if "float" in name:
            return kind(random_values(rng, [self.channels], name))
        scales = self.source.details["scale"] * self.weights.details["scale"]
        reach = np.iinfo(self.output.type).max * self.output.details["scale"] / scales / 4
        limit = min(2 ** (np.iinfo(name).bits - 2), 2**40)
        values = rng.uniform(-1, 1, self.channels) * np.minimum(reach, limit)
        return kind(values.astype(name), scale=scales)

    @property
    def operands(self):
        return [self.source, self.weights, *([self.bias] if self.bias else [])]

    def check(self, name, operands, table, options, add_up):
        """`add_up(source, weights)` gives the sums of centred values, with channels last."""
        sums = add_up(self._centred(self.source), self._centred(self.weights))
        self.output.shape = sums.shape
        if table != "BatchMatMulOptions":
            options = {"fused_activation_function": self.activation, **options}
        is_by_peer = self.form.judge in PEERS
        format = "tflite" if is_by_peer else "circle"
        model = single_operator(name, operands, [self.output], table, format=format, **options)
        tolerance = 2e-3 if self.form.source == "float16" else 2e-5
        if is_by_peer:
            PEERS[self.form.judge](model, feed(operands), tolerance=tolerance)
        else:
            assert_gives(model, feed(operands), [self._finish(sums, "CONV" in name)], tolerance)

    def _centred(self, tensor):
        if tensor.values.dtype.kind == "f":
            return tensor.values.astype(np.float64)
        zero_points = np.ravel(tensor.details["zero_point"])
        shape = [-1 if axis == self.axis else 1 for axis in range(tensor.values.ndim)]
        return tensor.values.astype(np.int64) - zero_points.reshape(shape)

    def _finish(self, sums, is_convolution=False):
        bias = self.bias.values if self.bias else 0
        scales = np.float32(self.weights.details.get("scale", 1)).astype(np.float64)
        if self.form.judge == "float":
            return np.clip(sums * scales + bias, *RANGES[self.activation]).astype(self.output.type)
        scale, zero_point = (
            np.float32(self.output.details["scale"]),
            self.output.details["zero_point"],
        )
        # Convolutions that only Circle has follow luci.
        is_symmetric = is_convolution and self.form.weights == "int16"
        is_luci = is_symmetric or (
            is_convolution and self.form.source == "uint8" and scales.size > 1
        )
        products = float(np.float32(self.source.details["scale"])) * scales
        ratios = np.float64(np.float32(products) if is_luci else products) / float(scale)
        rule = np.vectorize({"twice": round_twice, "wide": round_wide}[self.form.judge], [np.int64])
        ends = np.float32(RANGES[self.activation]) / scale
        steps = np.clip(rule(sums + bias, ratios), *np.trunc(ends + np.copysign(0.5, ends)))
        limits = np.iinfo(self.output.type)
        lowest = limits.min + is_symmetric
        return np.clip(steps + zero_point, lowest, limits.max).astype(self.output.type)


def _split(ratio):
    fraction, exponent = math.frexp(ratio)
    multiplier = math.floor(fraction * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier, exponent = 2**30, exponent + 1
    return (multiplier, exponent) if exponent >= -31 else (0, 0)


def round_twice(total, ratio):
    multiplier, exponent = _split(ratio)
    high = ((int(total) << max(exponent, 0)) * multiplier + 2**30) >> 31
    divisor = 1 << max(-exponent, 0)
    return (abs(high) + divisor // 2) // divisor * (1 if high >= 0 else -1)


def round_wide(total, ratio):
    multiplier, exponent = _split(ratio)
    short = min((multiplier + 2**15) >> 16, 32767)
    return (int(total) * short + 2 ** (14 - exponent)) >> (15 - exponent)


class Geometry(NamedTuple):
    """A list for the axes between batch and channels, but for the padding."""

    sizes: list
    taps: list
    strides: list
    dilations: list
    padding: str

    @classmethod
    def random(cls, rng, rank=2, largest=12, is_dilated=True):
        taps = [
            pick(rng, [1, 1, 2, 3, 3, 3, 4, 5, 7][: 9 if rank == 2 else 6]) for _ in range(rank)
        ]
        strides = [pick(rng, [1, 1, 1, 2, 2, 3, 5]) for _ in range(rank)]
        dilations = [pick(rng, [1, 1, 1, 2, 3]) if is_dilated else 1 for _ in range(rank)]
        padding = pick(rng, ["SAME", "VALID"])
        least = (np.array(taps) - 1) * dilations * (padding == "VALID") + 1
        return cls(
            (least + rng.integers(0, largest, rank)).tolist(), taps, strides, dilations, padding
        )

    @property
    def options(self):
        names = "dhw"[-len(self.sizes) :]
        strides = {f"stride_{n}": s for n, s in zip(names, self.strides, strict=True)}
        steps = zip(names, self.dilations, strict=True)
        return {"padding": self.padding, **strides} | {
            f"dilation_{n}_factor": d for n, d in steps if d > 1
        }

    @property
    def counts(self):
        """How many windows there are along each axis."""
        lost = (np.array(self.taps) - 1) * self.dilations * (self.padding == "VALID")
        return (-((lost - self.sizes) // self.strides)).tolist()

    def pairs(self):
        """For each tap: the windows in which it is inside the image, and where it then is."""
        reach = (np.array(self.counts) - 1) * self.strides + (
            np.array(self.taps) - 1
        ) * self.dilations
        before = np.maximum(reach + 1 - self.sizes, 0) // 2
        for tap in itertools.product(*map(range, self.taps)):
            windows, places = [], []
            for axis, count in enumerate(self.counts):
                at = np.arange(count) * self.strides[axis] + tap[axis] * self.dilations[axis]
                windows.append(
                    np.flatnonzero((at >= before[axis]) & (at - before[axis] < self.sizes[axis]))
                )
                places.append(at[windows[-1]] - before[axis])
            yield tap, (slice(None), *np.ix_(*windows)), (slice(None), *np.ix_(*places))

    def convolve(self, source, weights):
        """For weights [output channel, *taps, input channel of a group]."""
        channels, depth = len(weights), weights.shape[-1]
        groups = source.shape[-1] // depth
        sums = np.zeros((len(source), *self.counts, channels), np.result_type(source, weights))
        for tap, windows, places in self.pairs():
            pixels = source[places].shape[:-1]
            left = source[places].reshape(*pixels, groups, depth)
            right = weights[:, *tap].reshape(groups, -1, depth)
            sums[windows] += np.einsum("...gd,gcd->...gc", left, right).reshape(*pixels, channels)
        return sums

    def spread(self, source, weights):
        """The transpose of `convolve`: from its windows back to an image of `sizes`."""
        sums = np.zeros((len(source), *self.sizes, len(weights)), np.result_type(source, weights))
        for tap, windows, places in self.pairs():
            sums[places] += source[windows] @ weights[:, *tap].T
        return sums


def dense_sample(rng, form, geometry, groups=1, depth=None, channels=None, **details):
    depth, channels = depth or pick(rng, CHANNELS[:9]), channels or pick(rng, CHANNELS)
    source_shape = pick(rng, [1, 1, 2, 3]), *geometry.sizes, groups * depth
    return Sample(rng, form, source_shape, (groups * channels, *geometry.taps, depth), **details)


def check_dense(sample, geometry):
    sample.check("CONV_2D", sample.operands, "Conv2DOptions", geometry.options, geometry.convolve)
