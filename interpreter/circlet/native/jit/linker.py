"""Routines as addresses in this process."""

import functools
import logging

import llvmlite.binding as llvm

from circlet.native.codegen.backends import instruction_set
from circlet.native.forking import unforked
from circlet.native.jit import cache
from circlet.native.routine import Routine

logger = logging.getLogger("circlet.compile")

_addresses: dict[Routine, int] = {}


def address_of(routine: Routine) -> int:
    with unforked:
        if routine not in _addresses:
            _addresses[routine] = _link(routine)
        return _addresses[routine]


def _link(routine: Routine) -> int:
    engine = _engine()
    key = cache.key_of(routine)
    code = cache.read(key)
    if code is None:
        from circlet.native.jit.compiler import compile_routine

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
