"""Regenerate generated/circlet_schema from schema/circle.fbs. Needs flatc on the PATH.

`objects.py` is flatc's object API, for writing models. `layout.py` holds the same schema as plain
data, for the loader: flatc's accessors check no bounds, and its 20,000 lines take several times
as long to import as a small model takes to load.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = ROOT / "schema" / "circle.fbs"
PACKAGE = ROOT / "generated" / "circlet_schema"

DEFINITION = re.compile(r"(enum|union|table) (\w+)(?: : (\w+))? \{(.*?)\}", re.DOTALL)
MEMBER = re.compile(r"(\w+) = (-?\d+)")
FIELD = re.compile(r"(\w+): ([\w\[\]]+)(?: = ([\w.-]+))?(?: \((.*?)\))?;")

HEADER = '''# Generated from schema/circle.fbs by tools/generate_bindings.py. Do not edit.
"""ENUMS: (stored type, {value: name}). UNIONS: {tag: table}.
TABLES: {field: (slot, type, default)}.

A union field's tag is in the slot before its own. Deprecated fields are left out.
"""
'''


def describe_fields(body: str, enums: dict, unions: dict) -> dict[str, tuple]:
    fields = {}
    slot = -1
    for name, kind, default, attributes in FIELD.findall(body):
        slot += 2 if kind in unions else 1
        if attributes != "deprecated":
            fields[name] = (slot, kind, parse_default(default, kind, enums))
    return fields


def parse_default(text: str, kind: str, enums: dict) -> float | None:
    if kind in enums:
        return next((value for value, name in enums[kind][1].items() if name == text), 0)
    if kind == "bool":
        return text == "true"
    if re.fullmatch(r"float\d+", kind):
        return float(text or 0)
    return int(text or 0) if re.fullmatch(r"u?int\d+", kind) else None


def render_layout(schema: str) -> str:
    enums, unions, bodies = {}, {}, {}
    for keyword, name, stored, body in DEFINITION.findall(re.sub("//.*", "", schema)):
        members = {int(value): member for member, value in MEMBER.findall(body)}
        if keyword == "enum":
            enums[name] = (stored, members)
        elif keyword == "union":
            unions[name] = members
        else:
            bodies[name] = body
    tables = {name: describe_fields(body, enums, unions) for name, body in bodies.items()}
    text = HEADER
    for title, entries in {"ENUMS": enums, "UNIONS": unions, "TABLES": tables}.items():
        rows = "".join(f"    {name!r}: {entry!r},\n" for name, entry in entries.items())
        text += f"\n{title} = {{\n{rows}}}\n"
    return text


def main() -> None:
    flatc = shutil.which("flatc")
    if flatc is None:
        sys.exit("flatc is not on the PATH; Debian has it in flatbuffers-compiler")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--python", "--gen-object-api", "--gen-onefile"]
        subprocess.run([flatc, *flags, "-o", folder, SCHEMA], check=True)
        shutil.copyfile(Path(folder, "circle_generated.py"), PACKAGE / "objects.py")
    (PACKAGE / "layout.py").write_text(render_layout(SCHEMA.read_text()))


if __name__ == "__main__":
    main()
