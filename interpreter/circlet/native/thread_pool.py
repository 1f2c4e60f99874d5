"""Worker threads that share the items of large calls.

Each worker has a mailbox. The caller posts a share, does its own, and then takes back any share
that is still unclaimed. So a run never waits for a worker that is asleep or gone.
"""

import os
import threading
import weakref
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.host import c_function, new_lock, processor_count
from circlet.native.jit.linker import address_of
from circlet.native.memory import aligned_zeros
from circlet.native.records import invoke
from circlet.native.routine import Address, Call, Integer, Routine

# A mailbox's words. It takes two cache lines, since CPUs fetch them in pairs.
_STATE, _FUNCTION, _RECORD, _BEGIN, _END, _STATUS, _ASLEEP, _DISMISSED, _LOCK = range(9)
_WORDS = 16
_IDLE, _POSTED, _CLAIMED = range(3)
LEAST_SHARE = 2000  # in a Call's cost: about 0.3 µs, below which handing over costs more
LEAST_PROGRAM = 40_000  # the shared work in a program that pays for waking the workers


def _wake(code: Code, mailbox: Pointer, release: Value) -> None:
    is_asleep = code.read_shared(mailbox + _ASLEEP).differs(0)
    with code.when(is_asleep), code.when(code.exchange_if(mailbox + _ASLEEP, 1, 0)):
        code.call(release, mailbox[_LOCK])


class Share(Routine):
    """Runs the items `begin..end` of another call, on the caller and `helpers` workers."""

    class Record(NamedTuple):
        function: Integer
        record: Integer
        mailboxes: Address
        helpers: Integer
        release: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        mailboxes, shares = record.mailboxes.of(np.int64), record.helpers + 1

        def boundary(share: Value) -> Value:
            # The caller starts first, so it gets more.
            return begin + ((end - begin) * share + record.helpers) // shares

        with code.loop(0, record.helpers) as helper:
            mailbox = mailboxes + helper * _WORDS
            mailbox[_FUNCTION], mailbox[_RECORD] = record.function, record.record
            mailbox[_BEGIN], mailbox[_END] = boundary(helper + 1), boundary(helper + 2)
            code.write_shared(mailbox + _STATE, _POSTED)
            _wake(code, mailbox, record.release)
        own = code.call(record.function, record.record, begin, boundary(code.constant(1)))
        status = code.variable(own)
        with code.loop(0, record.helpers) as helper:
            mailbox = mailboxes + helper * _WORDS
            _work_if_posted(code, mailbox)
            with code.forever() as leave_if:
                leave_if(code.read_shared(mailbox + _STATE).equals(_IDLE))
                code.pause()
            status.value |= mailbox[_STATUS]
        code.finish(status.value)


def _work_if_posted(code: Code, mailbox: Pointer) -> Value:
    is_posted = code.read_shared(mailbox + _STATE).equals(_POSTED)
    with code.when(is_posted), code.when(code.exchange_if(mailbox + _STATE, _POSTED, _CLAIMED)):
        job = (mailbox[word] for word in (_FUNCTION, _RECORD, _BEGIN, _END))
        mailbox[_STATUS] = code.call(*job)
        code.write_shared(mailbox + _STATE, _IDLE)
    return is_posted


class Serve(Routine):
    """A worker's life: spin while shares keep coming, then sleep on its lock."""

    class Record(NamedTuple):
        mailbox: Address
        acquire: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        mailbox = record.mailbox.of(np.int64)
        code.call(record.acquire, mailbox[_LOCK], 1)  # from now on, acquiring it again waits
        with code.forever() as stop_if:
            code.exchange_if(mailbox + _ASLEEP, 0, 1)
            stop_if(code.read_shared(mailbox + _DISMISSED).differs(0))
            code.call(record.acquire, mailbox[_LOCK], 1)
            idle = code.variable(code.constant(0))
            with code.forever() as leave_if:
                has_worked = _work_if_posted(code, mailbox)
                idle.value = code.select(has_worked, code.constant(0), idle.value + 1)
                leave_if(idle.value > code.spin_count)
                code.pause()


class Dismiss(Routine):
    """An item is a worker."""

    class Record(NamedTuple):
        mailboxes: Address
        release: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as worker:
            mailbox = record.mailboxes.of(np.int64) + worker * _WORDS
            code.exchange_if(mailbox + _DISMISSED, 0, 1)
            _wake(code, mailbox, record.release)


class ThreadPool:
    """The caller and its workers, for one interpreter. Workers start when first needed."""

    def __init__(self, threads: int) -> None:
        # Threads that spin while they wait must not outnumber the processors.
        self.size = min(threads, processor_count())
        self._mailboxes = aligned_zeros((self.size - 1, _WORDS), np.int64)
        self._release = c_function("PyThread_release_lock")

    def helpers_for(self, call: Call) -> int:
        return max(min(self.size, call.items, call.cost // LEAST_SHARE) - 1, 0)

    def share(self, call: Call, function: int, record: int) -> Call:
        """`call` spread over the pool, given the addresses of its routine and record."""
        if self not in _started:
            _started.add(self)
            farewell = Dismiss.Record(self._mailboxes, self._release)
            weakref.finalize(self, invoke, address_of(Dismiss()), farewell, self.size - 1)
            self.start_workers()
        helpers = self.helpers_for(call)
        shared = Share.Record(function, record, self._mailboxes, helpers, self._release)
        return Call(Share(), shared, call.items)

    def start_workers(self) -> None:
        acquire = c_function("PyThread_acquire_lock")
        self._mailboxes[...] = 0
        for mailbox in self._mailboxes:
            mailbox[_LOCK] = new_lock()
            arguments = address_of(Serve()), Serve.Record(mailbox, acquire), 0
            threading.Thread(target=invoke, args=arguments, name="circlet", daemon=True).start()


_started: weakref.WeakSet[ThreadPool] = weakref.WeakSet()


def _restart_workers() -> None:
    for pool in _started:
        pool.start_workers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_workers)
