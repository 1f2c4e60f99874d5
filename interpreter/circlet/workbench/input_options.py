"""How inputs are read: what the user says, and what the model's metadata says."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from circlet.errors import ModelError
from circlet.model import Model, TensorSpec
from circlet.model.annotations import Annotation, read_annotations, read_embedded_labels
from circlet.workbench.pictures import Normalization, stated_normalization

logger = logging.getLogger("circlet.inputs")


@dataclass(frozen=True)
class InputOptions:
    raw: bool = False  # arrays hold stored values, not real ones
    normalization: Normalization | None = None
    layout: str | None = None  # "nhwc" or "nchw", for a shape that may be either
    annotations: Mapping[int, Annotation] = field(default_factory=dict, hash=False)

    def for_model(self, model: Model, subgraph: int = 0) -> "InputOptions":
        """With what the model's TFLite metadata says, which the other options override."""
        try:
            return replace(self, annotations=read_annotations(model, subgraph))
        except ModelError as error:
            logger.warning("the model's TFLite metadata is ignored: %s", error)
            return replace(self, annotations={})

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
        return self.normalization or stated_normalization(self.annotation(spec), spec, self.raw)
