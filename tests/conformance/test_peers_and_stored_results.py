"""Live comparisons skip without a peer. So it must be there, or else its results must be stored."""

import tarfile
import tomllib

import pytest
from packaging.requirements import Requirement

import peers
from circlet.data.formats.cases import find_cases, read_case
from circlet.kernels.index import MODULES
from circlet.model import load_model
from circlet.targets import find_target
from circlet.workbench.conformance import check_case
from locations import FIXTURES, ROOT

ARCHIVE = ROOT / "tests" / "conformance" / "micro_results.tar.xz"
IMPORTS = {"tflite-micro": peers.import_micro, "ai-edge-litert": peers.import_litert}


@pytest.mark.parametrize("package", IMPORTS)
def test_a_peer_is_installed_where_it_has_a_wheel(package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = map(Requirement, project["optional-dependencies"]["test"])
    [requirement] = [each for each in requirements if each.name == package]
    try:
        IMPORTS[package]()
    except peers.PeerMissing as missing:
        if requirement.marker.evaluate():
            pytest.fail(f"{missing}, so comparisons were skipped; install the extra `test`")
        raise


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("micro")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return find_cases([folder])


def test_stored_results(stored):
    assert not {folder.name: failure for folder in stored if (failure := check_case(folder))}


def families(operators):
    return {MODULES[name].partition(".")[0] for name in operators if name in MODULES}


def test_stored_results_cover_each_family_that_tflite_micro_has(stored):
    cases = map(read_case, [*stored, *find_cases([FIXTURES])])
    models = [load_model(case.model) for case in cases if "micro" in case.details["oracle"]]
    covered = families(name for model in models for name in model.operator_names)
    target = find_target("tflite-micro")
    assert not families([*target.builtins, *target.customs]) - covered
