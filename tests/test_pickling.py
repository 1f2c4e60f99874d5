import copy
import pickle

import numpy as np
import pytest

from circlet import Interpreter, Observer
from graph_samples import (
    accumulator_model,
    affine_model,
    apply,
    floats,
    history_model,
)
from locations import DIGITS, run_python
from model_builder import ModelBuilder


def pickled(net):
    return pickle.loads(pickle.dumps(net))


def running_total(op, x):
    total = op.state("total", np.zeros(1, np.float32))
    total += x
    return total


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_state_is_carried_over_and_then_separate(duplicate):
    net = Interpreter(accumulator_model())
    net.run([1, 2])
    twin = duplicate(net)
    assert twin.run([1, 1])[0].tolist() == [12, 23]
    assert net.run([0, 0])[0].tolist() == [11, 22]
    twin.reset()
    assert twin.run([0, 0])[0].tolist() == [10, 20]


def test_variable_that_has_outgrown_its_declared_shape():
    net = Interpreter(history_model(floats(7)))
    net.run([8])
    assert pickled(pickled(net)).run([9])[0].tolist() == [7, 8, 9]


def test_custom_operator_and_its_state():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "Total", [graph.input([1])], [1]))
    net = Interpreter(graph.build(), custom_operators={"Total": running_total})
    net.run([5])
    assert pickled(pickled(net)).run([2])[0].tolist() == [7]


def test_threads_are_kept_and_observers_are_not():
    class Failing(Observer):
        def before_operator(self, operator, subgraph):
            raise AssertionError

    net = Interpreter(affine_model(1), threads=3)
    net.attach(Failing())
    twin = pickled(net)
    assert twin.__getstate__()["threads"] == 3
    assert twin.run([1])[0].tolist() == [5]


def test_another_process_needs_no_model_file(tmp_path):
    model = tmp_path / "model.circle"
    model.write_bytes((DIGITS / "digits.circle").read_bytes())
    data = np.load(DIGITS / "held_out.npz")
    (tmp_path / "job").write_bytes(pickle.dumps((Interpreter(model), data["pixels"][:1] / 255)))
    model.unlink()
    script = "import pickle, sys; n, x = pickle.load(open(sys.argv[1], 'rb')); "
    result = run_python("-c", script + "print((n.predict(x)[0] * 256).tolist())", tmp_path / "job")
    assert result.stdout.strip() == str((data["scores"][:1] + 128.0).tolist()), result.stderr
