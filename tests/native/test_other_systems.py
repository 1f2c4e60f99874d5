"""Code for macOS and Windows, as far as any machine can check it."""

import ctypes
import importlib
import json
import os
import pkgutil
import platform
import sys
from types import SimpleNamespace

import llvmlite.binding as llvm
import pytest

from circlet import native
from circlet.native.codegen.backends import available_instruction_sets
from circlet.native.routine import Routine
from locations import ROOT, run_python

# llvmlite has Windows' code made as ELF. Only its build for Windows on Arm has the patch that LLVM
# needs to do so for Arm, so there the format is COFF, which makes the same calls.
ARM = ["arm64-apple-darwin", "aarch64-pc-windows-msvc"]
X86 = ["x86_64-apple-darwin", "x86_64-pc-windows-msvc-elf"]
MATHEMATICS = [
    *("atan2", "ceil", "cos", "erf", "erfc", "exp", "exp2", "expm1", "floor", "fmod", "log"),
    *("pow", "rint", "round", "sin", "tanh", "trunc"),
]
C_LIBRARY = {*MATHEMATICS, *(f"{name}f" for name in MATHEMATICS), "hypot", "memcpy", "memset"}
# Beside that: libSystem's exports on macOS, and ntdll's on Windows.
EXPORTS = {"apple": {"__sincos_stret", "__sincosf_stret", "bzero"}, "pc": {"__chkstk"}}
cross_compiles = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="one system does it for all"
)


def names_of_routines():
    for module in pkgutil.walk_packages(native.__path__, "circlet.native."):
        if not module.name.startswith("circlet.native.jit"):
            importlib.import_module(module.name)
    kinds = [Routine]
    for kind in kinds:
        kinds += [each for each in kind.__subclasses__() if each.__module__.startswith("circlet.")]
    return {kind.__name__ for kind in kinds if not kind.__subclasses__()}


def check(backend, triples, *options):
    result = run_python(ROOT / "tools" / "cross_compile.py", backend, *triples, *options)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    for triple in triples:
        imports, exports = found[triple], C_LIBRARY | EXPORTS[triple.split("-")[1]]
        compiled = {routine.partition("(")[0] for routine in imports}
        unused = {"PixelTerms"} if backend in ("Avx2", "Code") else set()  # it needs `dot_bytes`
        assert names_of_routines() - compiled == unused
        assert "log" in set().union(*imports.values())
        lacking = {routine: set(names) - exports for routine, names in imports.items()}
        assert not {routine: names for routine, names in lacking.items() if names}, triple


@cross_compiles
@pytest.mark.parametrize(("backend", "triples"), [("Neon", ARM), ("Avx2", X86)])
def test_every_routine_compiles_and_imports_only_what_the_system_has(backend, triples):
    check(backend, triples)


@cross_compiles
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("backend", "triples"),
    [("Neon", ARM), ("Code", ARM), *((name, X86) for name in ("Avx512Vbmi", "Avx2", "Code"))],
)
def test_every_variant(backend, triples):
    check(backend, triples, "--all")


@pytest.mark.skipif(os.name != "nt", reason="asks Windows' libraries")
def test_windows_exports_what_is_expected_of_it():
    assert [name for name in C_LIBRARY if not hasattr(ctypes.cdll.ucrtbase, name)] == []
    assert ctypes.windll.ntdll["__chkstk"]


@pytest.mark.parametrize("has_dot_products", [False, True])
def test_windows_on_arm_chooses_neon(monkeypatch, has_dot_products):
    present = {43} if has_dot_products else set()  # PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
    kernel32 = SimpleNamespace(IsProcessorFeaturePresent=present.__contains__)
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
        patch.setattr(llvm, "get_host_cpu_features", dict)
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "version", "3.14.0 (main) [MSC v.1944 64 bit (ARM64)]")
        best = available_instruction_sets()[0]
    assert best.name == ("neon" if has_dot_products else "generic")
