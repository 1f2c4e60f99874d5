"""Writes kernels/index.py, which says what to import for each operator.

python tools/generate_kernel_index.py
"""

import importlib
import json
import sys
from pathlib import Path

import circlet.runtime
from circlet import kernels
from circlet.runtime import registry

FOLDER = Path(kernels.__file__).parent
HEADER = '"""The file of each operator. Made by tools/generate_kernel_index.py; do not edit."""\n'


def find_registrations() -> dict[bool, dict[str, str]]:
    """The module of each name, by whether it is internal. Needs a process with no kernel yet."""
    found: dict[bool, dict[str, str]] = {False: {}, True: {}}
    real_register = registry.register

    def register(name, *pair, is_internal=False, **details):
        real_register(name, *pair, is_internal=is_internal, **details)
        if name in found[is_internal]:
            raise SystemExit(f"{name} is registered twice")
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        found[is_internal][name] = frame.f_globals["__name__"].removeprefix("circlet.kernels.")

    circlet.runtime.register = registry.register = register
    kernels.MODULES.clear()
    # The aliases of Flex operators look the others up, so they come last.
    for path in sorted(FOLDER.glob("*/*.py"), key=lambda path: (path.parent.name == "flex", path)):
        importlib.import_module(f"circlet.kernels.{path.parent.name}.{path.stem}")
    return found


def index_text() -> str:
    found, text = find_registrations(), HEADER
    for title, is_internal in ("MODULES", False), ("INTERNAL_MODULES", True):
        pairs = sorted(found[is_internal].items())
        rows = [f"    {json.dumps(name)}: {json.dumps(module)},\n" for name, module in pairs]
        text += f"\n{title} = {{\n{''.join(rows)}}}\n"
    return text


if __name__ == "__main__":
    (FOLDER / "index.py").write_text(index_text(), "utf-8", newline="\n")
