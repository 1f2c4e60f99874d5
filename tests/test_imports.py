"""Imports run one way, and `import circlet` stays light."""

import ast
import sys
from graphlib import CycleError, TopologicalSorter

import pytest

from locations import ROOT, run_python

PACKAGE = ROOT / "interpreter" / "circlet"
# Top first. A part may import itself, and the parts of later layers.
LAYERS = [
    {"__main__"},
    {"cli", "freezing", "testing"},
    {"workbench", "litert", "micro"},
    {"__init__", "data"},
    {"interpreter"},
    {"custom", "fixed_axes", "samples", "signatures", "tracing"},
    {"passes"},
    {"kernels", "values"},
    {"runtime", "units"},
    {"graph"},
    {"targets"},
    {"model", "native"},
    {"budget"},
    {"arguments", "settings"},
    {"errors"},
]
PARTS = {part for layer in LAYERS for part in layer}
# Every other package that the product imports, and where. No peer runtime belongs here.
PLACES = {
    "numpy": PARTS,
    "circlet_schema": {"model"},
    "flatbuffers": {"model"},
    "llvmlite": {"native", "__init__"},
    "numba": {"native"},
    "click": {"cli"},
    "rich": {"cli"},
    "PIL": {"data", "workbench"},
    "h5py": {"data"},
    "soundfile": {"data"},
    "soxr": {"data"},
    "distributed": {"workbench"},
    "pytest": {"testing"},
    "PyInstaller": {"freezing"},
}


def imported_by(source):
    """Dotted names, from anywhere in the text: an import inside a function counts too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def is_allowed(part, name):
    package, inner, *_ = [*name.split("."), ""]
    if package != "circlet":
        return package in sys.stdlib_module_names or part in PLACES.get(package, ())
    [depth] = [number for number, layer in enumerate(LAYERS) if part in layer]
    return (inner if inner in PARTS else "__init__") in {part}.union(*LAYERS[depth + 1 :])


def test_imports_run_one_way_and_reach_no_peer():
    sources = {path.relative_to(PACKAGE): path.read_bytes() for path in PACKAGE.rglob("*.py")}
    parts = {path: path.parts[0].removesuffix(".py") for path in sources}
    assert set(parts.values()) == PARTS, "give each part of the package a layer"
    assert not [
        f"{path} imports {name}"
        for path, source in sources.items()
        for name in imported_by(source)
        if not is_allowed(parts[path], name)
    ]


def import_graph(sources):
    """The modules that each module names, whether at its top, in a function or for annotations."""

    def module_of(name):
        return name if name in sources else name.rpartition(".")[0]

    return {
        module: {module_of(name) for name in imported_by(source)} & sources.keys()
        for module, source in sources.items()
    }


def package_sources():
    paths = {path.relative_to(PACKAGE.parent).with_suffix("") for path in PACKAGE.rglob("*.py")}
    return {
        ".".join(path.parts).removesuffix(".__init__"): (PACKAGE.parent / f"{path}.py").read_bytes()
        for path in paths
    }


def test_no_files_import_each_other():
    TopologicalSorter(import_graph(package_sources())).prepare()


def test_a_cycle_for_annotations_counts():
    sources = {"a": "from b import B", "b": "if TYPE_CHECKING:\n from a import A"}
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(sources)).prepare()


def test_no_kernel_can_reach_the_executor():
    graph = import_graph(package_sources())
    reached, level = set(), {name for name in graph if name.startswith("circlet.kernels")}
    while level:
        reached |= level
        level = {name for each in level for name in graph[each]} - reached
    forbidden = {f"circlet.runtime.{name}" for name in ("executor", "planner", "plans", "run")}
    assert forbidden <= graph.keys() and "circlet.runtime.recorder" in reached
    assert not reached & forbidden


@pytest.mark.parametrize(
    ("part", "source"),
    [
        ("runtime", "from circlet.kernels.checks import require_rank"),
        ("native", "def late():\n from circlet import model"),
        ("kernels", "from circlet import Interpreter"),
        ("model", "from ..runtime import limits"),
        ("workbench", "import ai_edge_litert.interpreter"),
        ("kernels", "import flatbuffers"),
    ],
)
def test_the_rule_refuses(part, source):
    [name] = imported_by(source)
    assert not is_allowed(part, name)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("circlet", {"numba", "click", "rich", "PIL", "circlet.targets.forms"}),
        (
            "circlet.cli.commands.run",
            {"numba", "rich", "PIL", "soundfile", "circlet.cli.commands.test"},
        ),
    ],
)
def test_imports_stay_light(module, unwanted):
    loaded = set(run_python("-c", f"import sys, {module}; print(*sys.modules)").stdout.split())
    assert module in loaded
    assert not loaded & unwanted
