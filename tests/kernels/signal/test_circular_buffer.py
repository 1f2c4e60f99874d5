import numpy as np
import pytest

import circlet
from comparison import assert_results, random_values
from model_builder import ModelBuilder
from signal_models import (
    assert_refused_at_load,
    assert_reset_replays,
    assert_streams_like_micro,
    custom,
)


def chain(layers, row=(1, 1), is_variable=False):
    """Buffers of (slots, stride). Each passes on its oldest slot, and the last is the output."""
    graph = ModelBuilder()
    quantization = {"scale": 1.0, "zero_point": 3}
    current = graph.input([1, 1, *row], "int8", **quantization)
    for slots, stride in layers:
        buffer = graph.tensor([1, slots, *row], "int8", variable=is_variable, **quantization)
        options = None if stride is None else {"cycles_max": stride}
        graph.operator("CIRCULAR_BUFFER", [current], [buffer], custom_options=options)
        current = graph.tensor([1, 1, *row], "int8", **quantization)
        bounds = [graph.constant([0] * 4), graph.constant([1, 1, *row])]
        graph.operator("SLICE", [buffer, *bounds], [current])
    graph.outputs(buffer)
    return graph.build()


def random_runs(count, row):
    return random_values(np.random.default_rng(0), (count, 1, 1, 1, *row), "int8")


@pytest.mark.parametrize(
    "layers",
    [
        [(1, 1)],
        [(4, 1)],
        [(3, 2), (2, 1)],
        [(2, 3), (3, 2), (4, 1)],
        [(3, None), (5, None), (2, 0), (13, None)],
    ],
)
def test_strides_like_micro(layers):
    assert_streams_like_micro(chain(layers, (2, 3), is_variable=True), random_runs(70, (2, 3)))


def test_the_fifth_old_buffer_in_a_row_may_be_unstrided_like_micros():
    # The first buffer clears the count that tflite-micro keeps for the whole process.
    layers = [(5, None), *[(1, None)] * 5, (2, 1)]
    assert_streams_like_micro(chain(layers, (2, 96), is_variable=True), random_runs(50, (2, 96)))


def test_an_output_keeps_its_value_while_runs_end_early():
    net = circlet.Interpreter(chain([(1, 2), (2, 1)]))
    outputs = [net.run([[[[value]]]])[0].ravel().tolist() for value in range(11, 16)]
    assert outputs == [[3, 3], [0, 12], [0, 12], [12, 14], [12, 14]]


def test_reset_part_way_through_a_cycle_restarts_the_count():
    assert_reset_replays(chain([(2, 3), (2, 1)]), random_runs(7, (1, 1)))


def test_a_run_that_ends_early_gives_the_outputs_that_it_reached():
    net = circlet.Interpreter(chain([(2, 3)]))
    assert_results(net.run([[[[7]]]]), [np.int8([0, 7]).reshape(1, 2, 1, 1)])


def test_refuses_an_input_that_does_not_fit_a_slot():
    model = custom("CIRCULAR_BUFFER", [np.zeros((1, 2, 1, 3), np.int8)], [([1, 4, 1, 3], "int8")])
    assert_refused_at_load(model, r"has shape \[1, 2, 1, 3\], expected \[1, 1, 1, 3\]")
