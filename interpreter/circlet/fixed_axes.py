"""Holds inputs to the lengths that the file fixes: at others, most graphs run but mean nothing."""

from collections.abc import Callable, Sequence

from circlet.errors import InputError
from circlet.model import Shape, Subgraph, TensorSpec, fits_signature

# For these input shapes, with no effect on state. None where data decides an output's shape.
OutputShapes = Callable[[Sequence[Shape]], Sequence[Shape | None]]

_BATCHES_KEPT = 256
_WAY_OUT = "if the model is meant for other sizes, give resizable=True or --resizable"


class FixedAxes:
    """Of one subgraph. A leading 1 may become N where every output's leading axis does too."""

    def __init__(self, subgraph: Subgraph) -> None:
        self._inputs = [subgraph.tensors[index] for index in subgraph.inputs]
        self._outputs = [subgraph.tensors[index] for index in subgraph.outputs]
        self._declared = tuple(spec.shape for spec in self._inputs)
        self._batches: set[tuple[Shape, ...]] = set()  # accepted ones, since a forecast is slow

    def check(self, shapes: tuple[Shape, ...], output_shapes: OutputShapes) -> None:
        if shapes == self._declared or shapes in self._batches:
            return
        pairs = zip(self._inputs, shapes, strict=True)
        changed = [(spec, shape) for spec, shape in pairs if not _fits(shape, spec.shape_signature)]
        for spec, shape in changed:
            if spec.shape[0] != 1 or not _fits(shape, (-1, *spec.shape_signature[1:])):
                raise InputError(f"{_mismatch(spec, shape)}; {_WAY_OUT}")
        for spec, shape in changed:
            if reason := self._why_no_batch(shapes, shape[0], output_shapes):
                raise InputError(
                    f"{_mismatch(spec, shape)}, and it takes no batch: {reason}. "
                    f"Run one sample at a time or, {_WAY_OUT}"
                )
        if changed:
            if len(self._batches) >= _BATCHES_KEPT:
                self._batches.clear()
            self._batches.add(shapes)

    def _why_no_batch(
        self, shapes: Sequence[Shape], count: int, output_shapes: OutputShapes
    ) -> str | None:
        singles = [
            (1, *shape[1:]) if shape[:1] == (count,) and _may_be_one(spec) else shape
            for spec, shape in zip(self._inputs, shapes, strict=True)
        ]
        planned = zip(self._outputs, output_shapes(singles), output_shapes(shapes), strict=True)
        for spec, single, batch in planned:
            if single is None or batch is None:
                return f"the shape of output {spec.name!r} depends on the data"
            if (single[:1], batch[:1]) != ((1,), (count,)):
                return f"output {spec.name!r} would go from {list(single)} to {list(batch)}"
        return None if self._outputs else "it has no outputs"


def _fits(shape: Shape, signature: Shape) -> bool:
    """A tensor without a shape may be a scalar or of unknown rank; the file need not say which."""
    return not signature or fits_signature(shape, signature)


def _may_be_one(spec: TensorSpec) -> bool:
    return spec.shape_signature[:1] in ((1,), (-1,))


def _mismatch(spec: TensorSpec, shape: Shape) -> str:
    declared = list(spec.shape_signature)
    return f"input {spec.name!r} has shape {list(shape)}, but the model declares {declared}"
