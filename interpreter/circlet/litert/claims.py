"""Notices threads whose set, invoke and get run into each other's."""

import threading

from circlet.litert.errors import LiteRTRuntimeError

_ADVICE = "give each thread an interpreter, or hold a lock from set_tensor() to get_tensor()"


class _Turn(threading.local):
    """A thread's steps, from the first value that it sets to the first after its next run."""

    def __init__(self) -> None:
        self.lost: set[int] = set()  # tensors that it set, and another thread has replaced
        self.has_run = False


class Claims:
    """Who set each tensor. A thread that sets none may run and read on behalf of others."""

    def __init__(self) -> None:
        self._turn = _Turn()
        self._owners: dict[int, set[int]] = {}  # by tensor: `lost` of the turn that set it

    def claim(self, index: int) -> None:
        turn = self._turn
        if turn.has_run:
            turn.lost, turn.has_run = set(), False
        self.release(index)
        self._owners[index] = turn.lost

    def release(self, index: int) -> None:
        """This thread drops the tensor's values, whoever set them."""
        if index in self._owners:
            self._owners.pop(index).add(index)
        self._turn.lost.discard(index)

    def check(self, is_run: bool = False) -> None:
        turn = self._turn
        turn.has_run |= is_run
        if turn.lost:
            raise shared_error(f"has replaced tensor {min(turn.lost)} since this one set it")


def shared_error(deed: str) -> LiteRTRuntimeError:
    return LiteRTRuntimeError(f"another thread {deed}; {_ADVICE}")
