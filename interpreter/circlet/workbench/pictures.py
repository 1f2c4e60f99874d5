"""What the workbench's functions take for pictures."""

from circlet.data.pixels import Normalization

__all__ = ["Normalization"]
