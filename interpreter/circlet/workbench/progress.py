"""How a long job tells of its progress."""

from collections.abc import Callable

Report = Callable[[int, int], None]  # takes the steps done, and their total
