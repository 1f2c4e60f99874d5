"""What is known of an operator: its configure/execute pair, and the operands that it takes."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

MANY = 2**31  # as the upper end of an arity
Phase = Callable[[Any, Any], None]  # takes a Node, and a Context or a Recorder


class Kernel(NamedTuple):
    """The fields are those of `register`."""

    name: str
    configure: Phase
    execute: Phase
    types: tuple[str, ...]
    typed_by: int | None
    inputs: tuple[int, int]
    outputs: tuple[int, int]
    optional: Collection[int]
    options: str | None
    is_pure: bool
    runs_subgraphs: bool = False
    declare: Phase | None = None
    is_internal: bool = False
