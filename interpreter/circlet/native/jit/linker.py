"""Routines as addresses in this process."""

import functools
import logging
import threading
from collections.abc import Callable

import llvmlite.binding as llvm

from circlet.native.codegen.backends import instruction_set
from circlet.native.forking import unforked
from circlet.native.jit import cache
from circlet.native.routine import Routine

logger = logging.getLogger("circlet.compile")

_addresses: dict[Routine, int] = {}


def address_of(routine: Routine) -> int:
    if (address := _addresses.get(routine)) is None:
        key = cache.key_of(routine)
        code = cache.read(key)
        job = functools.partial(_link, routine, key, code)
        is_main = threading.current_thread() is threading.main_thread()
        address = _on_another_thread(job) if code is None and is_main else job()
    return address


def _on_another_thread(job: Callable[[], int]) -> int:
    """Ctrl-C then ends only the wait. It would leave numba or LLVM half started, for good."""
    import queue

    outcomes: queue.SimpleQueue[int | BaseException] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(job())
        except BaseException as error:
            outcomes.put(error)

    threading.Thread(target=attempt, name="circlet compiler").start()
    if isinstance(outcome := outcomes.get(), BaseException):
        raise outcome
    return outcome


def _link(routine: Routine, key: str, code: bytes | None) -> int:
    with unforked:
        if routine not in _addresses:
            engine = _engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(code or _compile(routine, key)))
            engine.finalize_object()
            _addresses[routine] = engine.get_function_address(key)
        return _addresses[routine]


def _compile(routine: Routine, key: str) -> bytes:
    from circlet.native.jit.compiler import compile_routine

    logger.info("compiling %s", type(routine).__name__)
    code = compile_routine(routine, key, instruction_set())
    cache.write(key, code)
    return code


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
