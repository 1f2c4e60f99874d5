"""Wrote the files beside it, with circlet at commit 2687b37 on the path. Never write them again.

Each model has run three times. NAME.pickle and NAME.state.npz hold it at that point, and the case
folder NAME has the model and the runs that follow, with a peer's results or a formula's.
"""

import pickle
from pathlib import Path

import numpy as np

import circlet
from circlet.data.formats.cases import Run, write_case
from circlet.workbench import record_case
from comparison import random_values
from graph_samples import (
    accumulate,
    accumulator_model,
    add,
    affine_model,
    apply,
    branch,
    call_once,
    counted_loop,
    floats,
    handle,
    history_model,
    initializer,
)
from locations import DIGITS
from model_builder import ModelBuilder
from peers import run_litert, run_micro
from recurrent_models import float_inputs, lstm_model, runs_for
from signal_models import custom

FOLDER, EARLIER = Path(__file__).parent, 3
rng = np.random.default_rng(0)


def noise(shape, dtype="float32"):
    return [[random_values(rng, shape, dtype)] for _ in range(2 * EARLIER)]


def run_optimized(model, runs):
    return run_litert(model, runs, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")


def write(name, model, runs, peer=run_optimized, threads=1):
    net = circlet.Interpreter(model, threads)
    for inputs in runs[:EARLIER]:
        net.run(*inputs)
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(net, 4))
    np.savez(FOLDER / f"{name}.state.npz", **net.save_state())
    (FOLDER / name).mkdir()
    later = list(map(Run, runs, peer(model, runs)))[EARLIER:]
    write_case(FOLDER / name, net.model, later, {"atol": 1e-5})


def signal(name, operator, shape, dtype, outputs, **options):
    runs = noise(shape, dtype)
    write(name, custom(operator, runs[0], outputs, **options), runs, run_micro)


def uniform(graph, x):
    arguments = "RANDOM_UNIFORM", [graph.constant([2])], [2], "float32", "RandomOptions"
    return add(graph, x, apply(graph, *arguments, seed=1, seed2=2), [2])


def generator():
    graph = ModelBuilder()
    graph.outputs(uniform(graph, graph.input([2])))
    return graph.build()


def table():
    graph = ModelBuilder()
    options = {"table_id": 5, "key_dtype": "string", "value_dtype": "int64"}
    source = apply(graph, "HASHTABLE", [], [1], "resource", "HashtableOptions", **options)
    keys, values = graph.input([2], "string"), graph.constant([1, 2], "int64")
    graph.operator("HASHTABLE_IMPORT", [source, keys, values], [])
    missing = graph.constant(-1, "int64")
    graph.outputs(apply(graph, "HASHTABLE_FIND", [source, keys, missing], [2], "int64"))
    return graph.build()


def branches():
    graph = ModelBuilder()
    call_once(graph, initializer(graph, floats(10, 20)))
    then, otherwise = graph.subgraph(), graph.subgraph()
    then.outputs(accumulate(then, handle(then), then.input([2]), [2]))
    otherwise.outputs(uniform(otherwise, otherwise.input([2])))
    result = graph.tensor([2])
    branch(graph, [graph.input([1], "bool"), graph.input([2])], [result], then, otherwise)
    graph.outputs(result)
    return graph.build()


def circular_buffer():
    graph, quantization = ModelBuilder(), {"scale": 1.0, "zero_point": 3}
    x = graph.input([1, 1, 1, 2], "int8", **quantization)
    slots = graph.tensor([1, 4, 1, 2], "int8", **quantization)
    graph.operator("CIRCULAR_BUFFER", [x], [slots], custom_options={"cycles_max": 2})
    graph.outputs(slots)
    return graph.build()


def histories(_, runs):
    return [[np.concatenate([floats(7), *(x for [x] in runs[: n + 1])])] for n in range(len(runs))]


def draws(count):
    """LiteRT's stream from a main subgraph. In a body, it does not go on from run to run."""
    return (x for [x] in run_optimized(generator(), [[floats(0, 0)]] * count))


def loop_results(_, runs):
    stream = draws(3 * len(runs))
    return [[x + next(stream) + next(stream) + next(stream)] for _, x in runs]


def branch_results(_, runs):
    stream, total, results = draws(len(runs)), floats(10, 20), []
    for [is_taken], x in runs:
        total = total + x if is_taken else total
        results.append([total if is_taken else x + next(stream)])
    return results


def write_variables():
    inputs = float_inputs(rng, [1, 2, 3], 1, 4)
    model = lstm_model("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs)
    write("variable_tensors", model, runs_for(rng, inputs, 2 * EARLIER))
    write("resource_variable", accumulator_model(), noise([2]))
    write("resized_variable", history_model(floats(7)), noise([1]), histories)
    words = [b"ab", b"cd", b"ba", b"bc", b"ba", b"da"]
    write("hash_table", table(), [[np.array([w[:1], w[1:]], object)] for w in words])
    write("generator", generator(), noise([2]))
    loop = counted_loop([[2]], lambda body, x: [uniform(body, x)])
    write("while_body", loop, [[np.int32(3), x] for [x] in noise([2])], loop_results)
    runs = [[np.array([n % 2 == 0]), x] for n, [x] in enumerate(noise([2]))]
    write("if_bodies", branches(), runs, branch_results)


def write_signals():
    flag = [], "bool"
    signal("delay", "SignalDelay", [4], "int16", [([4], "int16")], delay_length=6)
    framing = {"frame_size": 5, "frame_step": 2, "prefill": False}
    signal("framer", "SignalFramer", [2], "int16", [([1, 5], "int16"), flag], **framing)
    context = {"stacker_left_context": 1, "stacker_right_context": 1, "stacker_step": 1}
    signal(
        "stacker", "SignalStacker", [2], "int16", [([6], "int16"), flag], num_channels=2, **context
    )
    signal("overlap_add", "SignalOverlapAdd", [1, 5], "int16", [([2], "int16")], T=7, frame_step=2)
    signal(
        *("noise_estimate", "SignalFilterBankSpectralSubtraction", [3], "uint32"),
        [([3], "uint32")] * 2,
        num_channels=3,
        smoothing=100,
        one_minus_smoothing=924,
        alternate_smoothing=200,
        alternate_one_minus_smoothing=824,
        smoothing_bits=0,
        min_signal_remaining=50,
        clamping=False,
        spectral_subtraction_bits=10,
    )
    write("circular_buffer", circular_buffer(), noise([1, 1, 1, 2], "int8"), run_micro)


def write_others():
    write("two_threads", accumulator_model(), noise([2]), threads=2)
    write("other_shape", affine_model(4), noise([7]))
    record_case(DIGITS / "digits.tflite", [str(DIGITS / "sample.png")], FOLDER / "recorded/digits")
    (model := FOLDER / "affine.tflite").write_bytes(affine_model(4))
    np.save(values := FOLDER / "x.npy", np.arange(7, dtype=np.float32))
    record_case(model, [str(values)], FOLDER / "recorded/other_shape")
    model.unlink()
    values.unlink()


if __name__ == "__main__":
    write_variables()
    write_signals()
    write_others()
