import os

import pytest

import circlet
from circlet.native.codegen import backends
from circlet.runtime import Recorder
from locations import ROOT, SHARED
from peers import PeerMissing

os.environ.setdefault("CIRCLET_CACHE_DIR", str(ROOT / "build" / "cache"))


def pytest_addoption(parser):
    parser.addoption("--guard", action="store_true", help="run native calls between guard pages")
    parser.addoption("--threads", type=int, default=1, help="the default of every Interpreter")
    names = [isa.code.__name__ for isa in backends.available_instruction_sets()]
    parser.addoption("--backend", choices=names, help="in place of the best that the CPU offers")


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    patch.setattr(circlet.Interpreter.__init__, "__defaults__", (config.getoption("threads"),))
    if name := config.getoption("backend"):
        chosen = [isa for isa in backends.available_instruction_sets() if isa.code.__name__ == name]
        patch.delenv("CIRCLET_ISA", raising=False)
        patch.setattr(backends, "available_instruction_sets", lambda: chosen)
    if config.getoption("guard"):
        from guard.hooks import install

        install(patch)


@pytest.fixture(autouse=True)
def guard_faults(request):
    """They fail a test even if it expects an error."""
    is_guarded = request.config.getoption("guard")
    if is_guarded and (mark := request.node.get_closest_marker("unguarded")):
        pytest.skip(mark.args[0])
    yield
    if is_guarded:
        from guard.calls import faults

        found, faults[:] = faults[:], []
        assert not found, found[0]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A comparison with a peer that is not installed skips, from a test or from its fixtures."""
    try:
        return (yield)
    except PeerMissing as missing:
        pytest.skip(str(missing))


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture(scope="session")
def shared():
    """The folder of real models beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("there is no ../shared")
    return SHARED


@pytest.fixture
def calls(monkeypatch):
    """All that kernels launch."""
    launched, launch = [], Recorder.launch

    def spy(recorder, call, *arguments, **keywords):
        launched.append(call)
        launch(recorder, call, *arguments, **keywords)

    monkeypatch.setattr(Recorder, "launch", spy)
    return launched
