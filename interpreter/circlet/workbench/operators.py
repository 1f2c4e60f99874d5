"""What circlet runs, straight from the kernel registry."""

from circlet.kernels import all_kernels
from circlet.runtime.support import REFUSED


def supported_operators() -> dict[str, list[str]]:
    """The element types of each operator, by name."""
    return {name: list(kernel.types) for name, kernel in sorted(all_kernels().items())}


def refused_operators() -> dict[str, str]:
    """The operators that are left out on purpose, and why."""
    return dict(sorted(REFUSED.items()))
