"""Threads that share the steps set, invoke and get: a right answer or an error."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from circlet import litert
from graph_samples import add, floats
from model_builder import ModelBuilder


@pytest.fixture
def net():
    """Tensor 2 is the sum of tensors 0 and 1."""
    graph = ModelBuilder()
    graph.outputs(add(graph, graph.input([1]), graph.input([1]), [1]))
    interpreter = litert.Interpreter(model_content=graph.build())
    interpreter.allocate_tensors()
    return interpreter


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def ask(net, value):
    net.set_tensor(0, floats(value))
    net.invoke()
    return net.get_tensor(2).item()


def test_an_input_replaced_before_the_run(net, elsewhere):
    net.set_tensor(0, floats(1))
    elsewhere(net.set_tensor, 0, floats(2))
    net.set_tensor(1, floats(10))
    with pytest.raises(RuntimeError, match="another thread has replaced tensor 0"):
        net.invoke()
    assert ask(net, 3) == 13


def test_a_result_replaced_before_it_is_read(net, elsewhere):
    net.tensor(0)()[...] = 1
    net.invoke()
    assert elsewhere(ask, net, 2) == 2
    for read in (lambda: net.get_tensor(2), net.tensor(2)):
        with pytest.raises(RuntimeError, match="another thread"):
            read()


def test_a_held_view_and_a_resize(net, elsewhere):
    view = net.tensor(0)()
    with pytest.raises(RuntimeError, match="another thread holds a view"):
        elsewhere(net.set_tensor, 0, floats(2))
    del view
    elsewhere(net.resize_tensor_input, 0, [3])
    elsewhere(net.allocate_tensors)
    with pytest.raises(RuntimeError, match="another thread has replaced"):
        net.invoke()


def test_orderly_sharing_works(net, elsewhere):
    net.set_tensor(1, floats(10))
    net.set_tensor(0, floats(4))
    elsewhere(net.invoke)
    assert net.get_tensor(2) == 14
    assert [elsewhere(ask, net, 1), ask(net, 2), elsewhere(ask, net, 3)] == [11, 12, 13]


def test_a_scramble_gives_no_wrong_answer(net):
    def attempt(value):
        try:
            return ask(net, value) == value
        except RuntimeError:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(attempt, range(5000))) - {None} == {True}
