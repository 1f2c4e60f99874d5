"""How inputs are read: what the user says, and what the model's metadata says."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from circlet.arguments import check_positive, checked_fields
from circlet.data.pixels import Normalization, stated_normalization
from circlet.data.shapes import may_be_picture
from circlet.data.sources import Source, format_of
from circlet.errors import InputError, ModelError
from circlet.interpreter import Interpreter
from circlet.model import Model, TensorSpec
from circlet.model.annotations import Annotation, read_annotations, read_embedded_labels

logger = logging.getLogger("circlet.inputs")


@checked_fields
@dataclass(frozen=True)
class Frontend:
    """A model that turns each frame of a recording into a row of features for the network."""

    net: Interpreter
    hop: int | None = None  # samples or rows from one frame to the next

    def __post_init__(self) -> None:
        check_positive(hop=self.hop)
        if (counts := (len(self.net.inputs), len(self.net.outputs))) != (1, 1):
            raise InputError(
                "the front end has {} inputs and {} outputs, expected one of each".format(*counts)
            )


@checked_fields
@dataclass(frozen=True)
class InputOptions:
    """How files become a model's inputs."""

    raw: bool = False  # arrays hold stored values, not real ones
    normalization: Normalization | None = None
    layout: str | None = None  # "nhwc" or "nchw", for a shape that may be either
    annotations: Mapping[int, Annotation] = field(default_factory=dict, hash=False)
    rate: int | None = None  # the model's sample rate in Hz, to which sound is resampled
    columns: Sequence[str] = ()  # of a table, by heading or by number from 1
    hop: int | None = None  # cuts recordings into windows, so many rows or samples apart
    frontend: Frontend | None = None
    has_damaged_metadata: bool = False

    def __post_init__(self) -> None:
        check_positive(rate=self.rate, hop=self.hop)

    def for_model(self, model: Model, subgraph: int = 0) -> "InputOptions":
        """With what the model's TFLite metadata says, which the other options override."""
        try:
            annotations = read_annotations(model, subgraph)
        except ModelError as error:
            logger.warning("the model's TFLite metadata is ignored: %s", error)
            return replace(self, annotations={}, has_damaged_metadata=True)
        return replace(self, annotations=annotations, has_damaged_metadata=False)

    def annotation(self, spec: TensorSpec) -> Annotation:
        return self.annotations.get(spec.index, Annotation())

    def embedded_labels(self, model: Model, spec: TensorSpec) -> Sequence[str]:
        name = self.annotation(spec).label_file
        try:
            return read_embedded_labels(model, name) if name else ()
        except ModelError as error:
            logger.warning("the model's labels are ignored: %s", error)
            return ()

    def normalization_of(self, spec: TensorSpec) -> Normalization | None:
        if self.normalization:
            return self.normalization
        return stated_normalization(self._stated(spec, "--range, or --mean and --std"), spec)

    def rate_of(self, spec: TensorSpec) -> int:
        """0 if neither the user nor the model says."""
        return self.rate or self._stated(spec, "--rate").sample_rate

    def _stated(self, spec: TensorSpec, option: str) -> Annotation:
        """A default must not stand in for what the model may have said."""
        if self.has_damaged_metadata:
            raise InputError(f"the model's TFLite metadata is damaged: give {option}")
        return self.annotation(spec)


def check_options_apply(
    sources: Iterable[Source | str], inputs: Sequence[TensorSpec], options: InputOptions
) -> None:
    """An option that nothing heeds would leave the user believing that it had worked."""
    formats, given = set(map(format_of, sources)), options.normalization
    has_pixels = any(map(may_be_picture, inputs)) and bool(formats - {"sound", "bytes"})
    is_for_sound = given and given.ends and not options.layout and "sound" in formats
    if (given or options.layout) and not ("picture" in formats or has_pixels or is_for_sound):
        raise InputError("--range, --mean, --std and --layout are for pictures, and there is none")
    if options.rate and "sound" not in formats:
        raise InputError("--rate is for .wav files, and there is none")
    if options.columns and "table" not in formats:
        raise InputError("--columns is for tables, and there is none")
