"""What all parts of the loader need in order to refuse a file."""

from collections.abc import Iterable

from circlet.errors import CircletError, ModelError
from circlet.settings import DEFAULT_LIMITS, Limits

# Decoding a file without shared offsets costs less than twice its size.
_WORK_PER_BYTE = 4
_FREE_WORK = 1 << 16


class WorkBudget:
    """Keeps decoding linear in the size of the input, however often its parts refer to one."""

    def __init__(self, size: int, limits: Limits = DEFAULT_LIMITS) -> None:
        self.limits = limits
        self._left = _WORK_PER_BYTE * size + _FREE_WORK

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ModelError(
                f"the data refers to the same bytes so often that it unfolds to more than "
                f"{_WORK_PER_BYTE} times its size"
            )


class located:
    """Puts `place` in front of the message of any error raised inside."""

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CircletError):
            raise type(error)(f"{self._place}: {error}") from None


def check_indices(indices: Iterable[int], count: int, role: str, kind: str) -> None:
    for index in indices:
        if not 0 <= index < count:
            raise ModelError(f"{role} is {kind} {index}, but the number of {kind}s is {count}")
