"""Locks that survive a fork. A child has only the thread that forked, so nobody else can unlock."""

import _thread
import logging  # noqa: F401  # its own fork hook must come after ours: compiling logs
import os
import threading
import weakref
from collections.abc import Callable

# Held while importing kernels or using LLVM. Both have locks of their own, so a fork waits.
unforked = threading.RLock()


class RunLock(_thread.RLock):  # type: ignore[misc]
    """A fork does not wait for it, since a run may be long, or wait for the thread that forks.

    If another thread held it, the child frees it and calls `on_orphaned`.
    """

    def __init__(self) -> None:
        self.on_orphaned: Callable[[], None] = lambda: None
        _run_locks.add(self)


_run_locks: weakref.WeakSet[RunLock] = weakref.WeakSet()


def _free_orphans() -> None:
    unforked.release()
    for lock in _run_locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # type: ignore[attr-defined]
            lock.on_orphaned()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=unforked.acquire, after_in_parent=unforked.release, after_in_child=_free_orphans
    )
