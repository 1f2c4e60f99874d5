import os

import pytest

from locations import ROOT, SHARED
from peers import PeerMissing

os.environ.setdefault("CIRCLET_CACHE_DIR", str(ROOT / "build" / "cache"))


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
