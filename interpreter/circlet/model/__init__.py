"""From a file's bytes to a checked, immutable Model. No other package sees flatbuffers."""

from circlet.model.custom_options import (
    read_custom_options,
    read_flex_attributes,
    read_flexbuffer_map,
)
from circlet.model.element_types import UNSUPPORTED_TYPES
from circlet.model.loader import load_model
from circlet.model.operators import BUILTIN_NAMES, default_options
from circlet.model.structure import (
    ABSENT,
    Model,
    Operator,
    Options,
    Quantization,
    Shape,
    Signature,
    Subgraph,
    TensorSpec,
    fits_signature,
)

__all__ = [
    "ABSENT",
    "BUILTIN_NAMES",
    "UNSUPPORTED_TYPES",
    "Model",
    "Operator",
    "Options",
    "Quantization",
    "Shape",
    "Signature",
    "Subgraph",
    "TensorSpec",
    "default_options",
    "fits_signature",
    "load_model",
    "read_custom_options",
    "read_flex_attributes",
    "read_flexbuffer_map",
]
