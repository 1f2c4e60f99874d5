"""Routines as addresses in this process."""

import functools
import logging
import os
import threading

import llvmlite.binding as llvm

from circlet.native import cache
from circlet.native.backends import instruction_set
from circlet.native.routine import Routine

logger = logging.getLogger("circlet.compile")

_addresses: dict[Routine, int] = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM in the middle of a change
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(routine: Routine) -> int:
    with _lock:
        if routine not in _addresses:
            _addresses[routine] = _link(routine)
        return _addresses[routine]


def _link(routine: Routine) -> int:
    engine = _engine()
    key = cache.key_of(routine)
    code = cache.read(key)
    if code is None:
        from circlet.native.compiler import compile_routine

        logger.info("compiling %s", type(routine).__name__)
        code = compile_routine(routine, key, instruction_set())
        cache.write(key, code)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(key)


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
