"""The affine map that crops around some landmarks, and its effect on others.

A map is a 4 x 4 matrix of float32 that moves x and y only.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine


class FitCrop(Routine):
    """An item is a set of landmarks. Two of them give the crop's direction, and it is the box in
    that direction around a subset.
    """

    points_right: bool  # whichever way round the two lie

    class Record(NamedTuple):
        landmarks: Address  # x, y and z of each
        matrices: Address
        subset: Address  # int64
        subset_size: Integer
        landmark_count: Integer
        left: Integer
        right: Integer
        cosine: Real  # of the angle that the line between the two has in the crop
        sine: Real
        factors: Address  # float64 for x and y: the box's growth, the crop's size, the map's gain

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        growth, size, gain = ((record.factors.of(np.float64) + 2 * i).load(2) for i in range(3))
        with code.loop(begin, end) as item:
            landmarks = record.landmarks.of(np.float32) + 3 * item * record.landmark_count
            along = self._direction(code, record, landmarks)
            low, high = (code.variable(code.constant(x, np.float64, 2)) for x in (np.inf, -np.inf))
            with code.loop(0, record.subset_size) as place:
                point = _point(landmarks, record.subset.of(np.int64)[place])
                turned = _turned(point, along.part(0, 1), -along.part(1, 1))
                low.value = code.minimum(low.value, turned)
                high.value = code.maximum(high.value, turned)
            extent, cosine, sine = (high.value - low.value) * growth, *_parts(along)
            corner = _turned((low.value + high.value - extent) * 0.5, cosine, sine) * gain
            x_step, y_step = _parts(extent / size)
            columns = along * x_step * gain, _pair(-sine, cosine) * y_step * gain
            matrix = record.matrices.of(np.float32) + 16 * item
            matrix[0] = code.vector([int(i % 5 == 0) for i in range(16)], np.float32)  # identity
            for column, pair in zip((0, 1, 3), (*columns, corner), strict=True):
                matrix[column], matrix[4 + column] = _parts(pair.to(np.float32))

    def _direction(self, code: Code, record: Record, landmarks: Pointer) -> Value:
        """The cosine and the sine of the crop's x axis."""
        x, y = _parts(_point(landmarks, record.right) - _point(landmarks, record.left))
        length = code.apply("sqrt", x * x + y * y)
        unit = code.select(length.equals(0), code.vector([1, 0], np.float64), _pair(x, y) / length)
        if self.points_right:
            unit = code.select(x < 0, -unit, unit)
        return _turned(unit, record.cosine, -record.sine)


def _point(landmarks: Pointer, index: Value) -> Value:
    return (landmarks + 3 * index).load(2).to(np.float64)


def _turned(point: Value, cosine: Value, sine: Value) -> Value:
    x, y = _parts(point)
    return _pair(x * cosine - y * sine, x * sine + y * cosine)


def _pair(x: Value, y: Value) -> Value:
    return x.spread(2).shuffle([0, 2], y.spread(2))


def _parts(pair: Value) -> tuple[Value, Value]:
    return pair.part(0, 1), pair.part(1, 1)


class MovePoints(Routine):
    """An item is a point."""

    dimensions: int

    class Record(NamedTuple):
        source: Address
        matrices: Address
        target: Address
        points_per_matrix: Integer
        shift_scale: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        scale = record.shift_scale.to(np.float32)
        with code.loop(begin, end) as item:
            matrix = record.matrices.of(np.float32) + 16 * (item // record.points_per_matrix)
            source = record.source.of(np.float32) + self.dimensions * item
            target = record.target.of(np.float32) + self.dimensions * item
            x, y = source[0], source[1]
            for axis, row in enumerate((matrix, matrix + 4)):
                target[axis] = row[0] * x + row[1] * y + row[3] * scale
            if self.dimensions == 3:
                target[2] = source[2]
