"""Locks that survive a fork. A child has only the thread that forked, so nobody else can unlock."""

import _thread
import logging  # noqa: F401  # its own fork hook must come after ours: compiling logs
import os
import threading
import weakref

import numpy as np

# Held while importing kernels or using LLVM. Both have locks of their own, so a fork waits.
unforked = threading.RLock()


class RunLock(_thread.RLock):  # type: ignore[misc]
    """A fork does not wait for it, since a run may be long, or wait for the thread that forks.

    If another thread held it, the child frees it, and finds it `is_orphaned`.
    """

    def __init__(self) -> None:
        self.is_orphaned = False
        self.gate = np.zeros(1, np.int64)  # holds the key of the one entry that may run, or 0
        self._gate = self.gate.data
        _run_locks.add(self)

    def open_for(self, key: int) -> None:
        self._gate[0] = key

    def is_open_for(self, key: int) -> bool:
        return self._gate[0] == key

    def is_held_here(self) -> bool:
        """Unlike a flag of our own, this is right wherever Ctrl-C has struck."""
        return self._is_owned()  # type: ignore[attr-defined]


_run_locks: weakref.WeakSet[RunLock] = weakref.WeakSet()


def _free_orphans() -> None:
    unforked.release()
    for lock in _run_locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # type: ignore[attr-defined]
            lock.is_orphaned = True
            lock.open_for(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=unforked.acquire, after_in_parent=unforked.release, after_in_child=_free_orphans
    )
