"""How inputs are read: what the user says, and what the model's metadata says."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from circlet.arguments import checked_fields
from circlet.errors import InputError, ModelError
from circlet.model import Model, TensorSpec
from circlet.model.annotations import Annotation, read_annotations, read_embedded_labels
from circlet.workbench.pictures import Normalization, stated_normalization

logger = logging.getLogger("circlet.inputs")


@checked_fields
@dataclass(frozen=True)
class InputOptions:
    raw: bool = False  # arrays hold stored values, not real ones
    normalization: Normalization | None = None
    layout: str | None = None  # "nhwc" or "nchw", for a shape that may be either
    annotations: Mapping[int, Annotation] = field(default_factory=dict, hash=False)
    rate: int | None = None  # the model's sample rate in Hz, to which sound is resampled
    has_damaged_metadata: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and self.rate < 1:
            raise InputError(f"the rate is {self.rate!r}, expected a whole number of Hz from 1")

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
        return stated_normalization(
            self._stated(spec, "--range, or --mean and --std"), spec, self.raw
        )

    def rate_of(self, spec: TensorSpec) -> int:
        """0 if neither the user nor the model says."""
        return self.rate or self._stated(spec, "--rate").sample_rate

    def _stated(self, spec: TensorSpec, option: str) -> Annotation:
        """A default must not stand in for what the model may have said."""
        if self.has_damaged_metadata:
            raise InputError(f"the model's TFLite metadata is damaged: give {option}")
        return self.annotation(spec)
