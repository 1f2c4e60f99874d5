import pytest

from circlet.runtime import Recorder


@pytest.fixture
def calls(monkeypatch):
    """All that kernels launch."""
    launched, launch = [], Recorder.launch

    def spy(recorder, call, *arguments, **keywords):
        launched.append(call)
        launch(recorder, call, *arguments, **keywords)

    monkeypatch.setattr(Recorder, "launch", spy)
    return launched
