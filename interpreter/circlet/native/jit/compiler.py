"""A routine's object code. Imported only when the cache lacks it."""

from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from circlet.native.codegen.backends import InstructionSet
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import POINTER, Pointer, Value, pointer_to
from circlet.native.routine import Address, Real, Routine, ScalarRoutine

_LONG = ir.IntType(64)


def _target_machine(isa: InstructionSet) -> llvm.TargetMachine:
    features = ",".join(f"+{feature}" for feature in (*isa.features, *isa.tuning))
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(isa.cpu, features, opt=3, jit=True)


def compile_routine(routine: Routine, symbol: str, isa: InstructionSet) -> bytes:
    machine = _target_machine(isa)
    module = _write(routine, symbol, isa)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for member in (*module.functions, *module.global_variables):
        if not member.is_declaration and member.name != symbol:
            member.linkage = "internal"
    module.verify()
    _optimize(module, machine, is_scalar=isinstance(routine, ScalarRoutine))
    if isinstance(routine, ScalarRoutine):
        _check_self_contained(module, routine)
    return machine.emit_object(module)


def _optimize(module: llvm.ModuleRef, machine: llvm.TargetMachine, is_scalar: bool) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = False  # numba has done both
    builder = llvm.create_pass_builder(machine, tuning)
    if is_scalar:
        passes = builder.getModulePassManager()
    else:
        # The usual pipeline rewrites vector code for the worse, some of it into shuffles on which
        # LLVM 22's instruction selection never ends.
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_aggressive_dce_pass()
    passes.run(module, builder)


def _write(routine: Routine, symbol: str, isa: InstructionSet) -> llvm.ModuleRef:
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(_LONG, [POINTER, _LONG, _LONG]), symbol)
    function.attributes.add("nounwind")
    builder = ir.IRBuilder(function.append_basic_block())
    code = isa.code(builder)
    fields = Pointer(builder, function.args[0], np.int64)
    begin, end = (Value(builder, argument, np.int64) for argument in function.args[1:])
    body = builder.append_basic_block()
    builder.branch(body)  # the first block stays free for stack slots
    builder.position_at_end(body)
    if isinstance(routine, ScalarRoutine):
        return _wrap_loops(routine, code, [begin, end, *_read_record(routine, fields)])
    routine.emit(code, _read_record(routine, fields), begin, end)
    if not builder.block.is_terminated:
        code.finish()
    return llvm.parse_assembly(str(module))


def _read_record(routine: Routine, fields: Pointer) -> Any:
    def read(position: int, kind: Any) -> Value | Pointer:
        if kind == Address:
            return pointer_to(fields[position])
        return fields[position].view(np.float64) if kind == Real else fields[position]

    kinds = routine.Record.__annotations__.values()
    return routine.Record(*(read(position, kind) for position, kind in enumerate(kinds)))


def _wrap_loops(routine: ScalarRoutine, code: Code, arguments: list[Any]) -> llvm.ModuleRef:
    from circlet.native.jit.scalar import compile_loops  # imports numba

    name, assembly = compile_loops(routine)
    values = [argument.ir for argument in arguments]
    signature = ir.FunctionType(_LONG, [value.type for value in values])
    code.builder.ret(code.builder.call(ir.Function(code.builder.module, signature, name), values))
    module = llvm.parse_assembly(str(code.builder.module))
    module.link_in(llvm.parse_assembly(assembly))
    return module


def _check_self_contained(module: llvm.ModuleRef, routine: Routine) -> None:
    """Cached code runs in processes without numba, where its helpers do not exist."""
    members = (*module.functions, *module.global_variables)
    needed = [m.name for m in members if m.is_declaration and not m.name.startswith("llvm.")]
    if needed:
        raise RuntimeError(f"{routine} is not self-contained: it needs {', '.join(needed)}")
