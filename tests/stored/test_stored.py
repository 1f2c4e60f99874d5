"""What users stored with the first release still opens whole. write.py says what the files are."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import circlet
from circlet.data.formats.cases import read_case
from circlet.workbench import check_cases
from comparison import assert_results

FOLDER = Path(__file__).parent
NAMES = sorted(path.stem for path in FOLDER.glob("*.pickle"))
WITH_STATE = [name for name in NAMES if name != "other_shape"]


def unpickle(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def saved_state(name):
    with np.load(FOLDER / f"{name}.state.npz") as state:
        return dict(state)


def assert_goes_on(net, name):
    state, expected = net.save_state(), saved_state(name)
    assert state.keys() == expected.keys()
    assert_results([state[key] for key in expected], list(expected.values()), 0)
    case = read_case(FOLDER / name)
    for inputs, outputs in zip(case.inputs, case.outputs, strict=True):
        assert_results(net.run(*inputs), outputs)


def test_no_file_is_missing():
    assert len(NAMES) == 15
    assert all(map(saved_state, WITH_STATE))


@pytest.mark.parametrize("name", NAMES)
def test_pickle(name):
    assert_goes_on(unpickle(name), name)


@pytest.mark.parametrize("name", NAMES)
def test_pickle_that_is_pickled_again(name):
    assert_goes_on(pickle.loads(pickle.dumps(unpickle(name))), name)


@pytest.mark.parametrize("name", WITH_STATE)
def test_saved_state(name):
    net = circlet.Interpreter(FOLDER / name / "model.tflite")
    if name == "resized_variable":  # its file declares one shape, which only a run may change
        net.run([0])
    net.restore_state(saved_state(name))
    assert_goes_on(net, name)


def test_threads_are_kept():
    net = unpickle("two_threads")
    assert net.threads == circlet.Interpreter(net.model.content, 2).threads


def test_recorded_cases():
    results = check_cases([FOLDER / "recorded"])
    assert {each.folder.name: each.failure for each in results} == {
        "digits": None,
        "other_shape": None,
    }
