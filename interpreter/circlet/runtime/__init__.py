"""Planning and running graphs. Knows no particular operator.

Kernels import these names, none of which leads to the executor.
"""

from circlet.graph import Context, Node, Tensor
from circlet.runtime.recorder import Recorder
from circlet.runtime.registry import register

__all__ = ["Context", "Node", "Recorder", "Tensor", "register"]
