"""Memory and threads go with the last reference, without the cycle collector."""

import gc
import weakref
from contextlib import suppress

import numpy as np
import pytest

import circlet
from circlet import litert
from fuzzing.seeds import ROOT, find_seeds
from locations import DIGITS


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def one_seed_for_each_operator():
    chosen = {}
    for seed in find_seeds([ROOT / "models"]):
        with suppress(circlet.CircletError):
            model = circlet.model.load_model(seed.content)
            names = {op.name for subgraph in model.subgraphs for op in subgraph.operators}
            chosen |= dict.fromkeys(names - chosen.keys(), seed.content)
    return {content: name for name, content in chosen.items()}


def use(content):
    """Gives a weak reference to what all tensors and plans refer to, and one to the model."""
    net = circlet.Interpreter(content)
    zeros = [np.full(s.shape, b"" if s.dtype.hasobject else 0, s.dtype) for s in net.inputs]
    for job in net.run, net.trace, net.run:
        with suppress(circlet.CircletError):
            job(*zeros)
    return net.with_executor(lambda executor: weakref.ref(executor.budget)), weakref.ref(net.model)


def test_no_operator_makes_a_cycle(no_collector):
    kept, seeds = [], one_seed_for_each_operator()
    for content, name in seeds.items():
        with suppress(circlet.CircletError):
            kept += [name] * any(reference() for reference in use(content))
    assert len(seeds) > 150
    assert not kept


def test_signatures_batches_and_the_drop_in_make_none(no_collector):
    net = circlet.Interpreter(DIGITS / "digits.tflite", 2)
    net.run_many(np.zeros((4, 8, 8, 1), np.int8))
    drop_in = litert.Interpreter(str(DIGITS / "digits.tflite"))
    drop_in.allocate_tensors()
    drop_in.tensor(0)()[...] = 0
    drop_in.invoke()
    kept = net.signatures, drop_in.get_signature_list()
    references = [weakref.ref(each) for each in (net.model, drop_in._engine.model, drop_in._model)]
    del net, drop_in, kept
    assert [reference() for reference in references] == [None] * 3
