"""Planning and running graphs. Knows no particular operator."""

from circlet.runtime.graph import RuntimeGraph as Context
from circlet.runtime.graph import RuntimeGraph as Recorder
from circlet.runtime.node import Node
from circlet.runtime.registry import register
from circlet.runtime.tensor import Tensor

__all__ = ["Context", "Node", "Recorder", "Tensor", "register"]
