"""A quick run of tools/fuzz.py, and proof that it sees each kind of failure."""

import ctypes
import sys
import warnings
from collections import Counter

import numpy as np
import pytest

from circlet.kernels import all_kernels
from circlet.model import load_model
from fuzzing.seeds import find_seeds
from locations import ROOT, run_python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


@pytest.fixture(scope="module")
def seeds():
    return find_seeds([ROOT / "models"])


def test_the_seeds_cover_every_operator(seeds):
    covered = {name for seed in seeds for name in load_model(seed.content).operator_names}
    assert all_kernels().keys() - covered == set(), "run tools/fuzzing/seeds.py"


def test_mutants_give_a_circlet_error_or_results_that_agree():
    options = "--count", "120", "--networks", "0", "--back-ends", "generic"
    result = run_python(ROOT / "tools" / "fuzz.py", *options)
    assert result.returncode == 0, result.stdout + result.stderr
    counts = dict(reversed(line.split(maxsplit=1)) for line in result.stdout.splitlines()[1:])
    assert (
        min(int(counts[n]) for n in ("refused", "judged the optimised run", "judged generic")) > 20
    )


def test_a_lineage_can_be_repeated(seeds, monkeypatch):
    import fuzz

    def mutants(seed, first):
        campaign = fuzz.Campaign(seeds, seed, networks=0.5)
        return [outcome.mutant for outcome in fuzz.fuzz(campaign, range(first, 24))]

    monkeypatch.setattr(fuzz, "try_model", lambda *_: "ran")
    assert mutants(1, 0)[16:] == mutants(1, 16) != mutants(2, 16)


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (lambda: [][0], "IndexError"),
        (lambda: warnings.warn("careful", stacklevel=1), "UserWarning"),
        (lambda: np.empty(2**60, np.uint8), "MemoryError"),
        (lambda: ctypes.string_at(8), "crash with status"),
        (spin, "hang"),
    ],
)
def test_failures_are_found_and_the_run_goes_on(seeds, monkeypatch, failure, kind):
    import fuzz

    monkeypatch.setattr(fuzz, "CAP_SECONDS", 0.2 if kind == "hang" else 10)
    monkeypatch.setattr(fuzz, "try_model", lambda *_: failure())
    outcomes = list(fuzz.fuzz(fuzz.Campaign(seeds), range(2)))
    found = Counter(outcome.number for outcome in outcomes if kind in outcome.kind)
    assert found == {0: 1, 1: 1}
