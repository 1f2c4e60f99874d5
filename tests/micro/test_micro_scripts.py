"""The same scripts on tflite-micro's wheel and on circlet.micro."""

import inspect
import struct

import numpy as np
import pytest

import circlet
from circlet.micro import runtime as ours
from circlet.model import load_model
from comparison import Constant, Input, Output, random_values, single_operator
from graph_samples import accumulator_model
from litert_scripts import plain
from locations import DIGITS
from peers import import_micro
from recurrent_models import SEQUENCE, integer_inputs, lstm_model

PATH = DIGITS / "digits.tflite"
IMAGE = np.zeros([1, 8, 8, 1], np.int8)
PRESERVE = "kPreserveAllTensors"
ERRORS = (ValueError, IndexError, TypeError, RuntimeError, struct.error)


def lstm():
    rng = np.random.default_rng(0)
    return lstm_model(SEQUENCE, integer_inputs(rng, [2, 4, 6], 2, 9, "int8", 2**-12))


def scalars():
    inputs = [Input(np.float32(0)), Input(np.float32(0))]
    return single_operator("MAXIMUM", inputs, [Output([])])


MODELS = {"digits": PATH.read_bytes, "lstm": lstm, "scalars": scalars}


def open_model(runtime, content, config="kAllocationRecording"):
    return runtime.Interpreter.from_bytes(
        content, arena_size=2**22, intrepreter_config=runtime.InterpreterConfig[config]
    )


def stream(runtime, content, config="kAllocationRecording"):
    """Details, two runs, a reset and a third run; with each tensor, if they are preserved."""
    graph, rng = load_model(content).subgraphs[0], np.random.default_rng(0)
    interpreter = open_model(runtime, content, config)
    inputs = [interpreter.get_input_details(k) for k in range(len(graph.inputs))]
    seen = [inputs, [interpreter.get_output_details(k) for k in range(len(graph.outputs))]]
    for turn in range(3):
        for position, details in enumerate(inputs):
            values = random_values(rng, details["shape"], details["dtype"])
            seen.append(interpreter.set_input(values, position))
            values[...] = 0  # it was copied
        seen += [interpreter.invoke(), *map(interpreter.get_output, range(len(graph.outputs)))]
        if config == PRESERVE:
            seen += [interpreter.GetTensor(spec.index, 0) for spec in graph.tensors]
        if turn == 1:
            seen.append(interpreter.reset())
    return plain(seen)


@pytest.mark.parametrize("config", ["kAllocationRecording", PRESERVE])
@pytest.mark.parametrize("name", MODELS)
def test_a_stream_of_runs(name, config):
    content = MODELS[name]()
    assert stream(ours, content, config) == stream(import_micro(), content, config)


@pytest.mark.parametrize(
    "case", ["mlperf-tiny/kws_int8", "tflm-examples/keyword_scrambled", "tflm-examples/dtln_int8"]
)
def test_real_models(shared, case):
    content = (shared / "cases" / case / "model.tflite").read_bytes()
    assert stream(ours, content) == stream(import_micro(), content)


def digits(runtime, config="kAllocationRecording"):
    return open_model(runtime, PATH.read_bytes(), config)


def unknown_operator(runtime):
    open_model(runtime, single_operator("Unknown", [Input(np.float32([0]))], [Output([1])]))


def failing_run(runtime):
    operands = [Constant(np.float32([1, 2])), Input(np.int32([[0]]))]
    interpreter = open_model(runtime, single_operator("GATHER_ND", operands, [Output([1])]))
    interpreter.set_input(np.int32([[5]]), 0)
    interpreter.invoke()


MISTAKES = {
    "path": lambda runtime: runtime.Interpreter.from_file("missing.tflite"),
    "no path": lambda runtime: runtime.Interpreter.from_file(None),
    "no model": lambda runtime: runtime.Interpreter.from_bytes(None),
    "path as bytes": lambda runtime: runtime.Interpreter.from_bytes(str(PATH)),
    "junk": lambda runtime: runtime.Interpreter.from_bytes(b"junk" * 9),
    "cut": lambda runtime: runtime.Interpreter.from_bytes(PATH.read_bytes()[:100]),
    "registerers": lambda runtime: runtime.Interpreter.from_file(PATH, "name"),
    "registerer": lambda runtime: runtime.Interpreter.from_file(PATH, ["NoSuchRegisterer"]),
    "operator": unknown_operator,
    "run": failing_run,
    "no input": lambda runtime: digits(runtime).set_input(None, 0),
    "type": lambda runtime: digits(runtime).set_input(IMAGE.astype(np.uint8), 0),
    "list": lambda runtime: digits(runtime).set_input(IMAGE.tolist(), 0),
    "rank": lambda runtime: digits(runtime).set_input(IMAGE[0], 0),
    "shape": lambda runtime: digits(runtime).set_input(IMAGE[:, :1], 0),
    "negative": lambda runtime: digits(runtime).set_input(IMAGE, -1),
    "past the inputs": lambda runtime: digits(runtime).set_input(IMAGE, 1),
    "past the outputs": lambda runtime: digits(runtime).get_output(1),
    "no index": lambda runtime: digits(runtime).get_output_details(None),
    "float index": lambda runtime: digits(runtime).get_output(0.0),
    "not preserved": lambda runtime: digits(runtime).GetTensor(0, 0),
    "not recorded": lambda runtime: digits(runtime, PRESERVE).print_allocations(),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_the_same_type(name):
    with pytest.raises(ERRORS) as theirs:
        MISTAKES[name](import_micro())
    with pytest.raises(theirs.type) as own:
        MISTAKES[name](ours)
    assert isinstance(own.value, circlet.CircletError)


def test_the_names_and_parameters_are_the_same():
    def surface(runtime):
        members = [*vars(runtime).items(), *inspect.getmembers(runtime.Interpreter)]
        return {
            name: [
                (each.name, str(each.default))
                for each in inspect.signature(member).parameters.values()
                if each.kind != each.KEYWORD_ONLY
            ]
            for name, member in members
            if getattr(member, "__module__", "") == runtime.__name__
            and inspect.isroutine(member)
            and (name == "__init__" or not name.startswith("_"))
        }

    assert surface(ours) == surface(import_micro())
    assert "from_file" in surface(ours)


def test_the_functions_on_models():
    def script(runtime, content):
        root = runtime.convert_bytearray_to_object(content)
        codes = list(map(runtime.get_builtin_code_from_operator_code, root.operatorCodes))
        names = [tensor.name for tensor in root.subgraphs[0].tensors]
        return codes, names, list(map(runtime.count_resource_variables, (root, content)))

    for content in PATH.read_bytes(), accumulator_model():
        assert script(ours, content) == script(import_micro(), content)
    assert ours.count_resource_variables(accumulator_model()) == 1


def test_results_belong_to_the_caller(capsys):
    interpreter = ours.Interpreter.from_file(PATH, arena_size=1)
    interpreter.invoke()
    interpreter.get_output(0)[...] = 0
    assert interpreter.get_output(0).any() and interpreter.get_output(0).flags.owndata
    assert interpreter.print_allocations() is None
    assert "circlet inspect" in capsys.readouterr().err


def test_reset_brings_back_a_variables_first_value():
    def second_total(runtime):
        interpreter = open_model(runtime, accumulator_model())
        for _ in range(2):
            interpreter.set_input(np.float32([1, 2]), 0)
            interpreter.invoke()
            total = interpreter.get_output(0).tolist()
            interpreter.reset()
        return total

    assert second_total(ours) == [11, 22]
    assert second_total(import_micro()) == [1, 2]


def test_a_target():
    config = ours.InterpreterConfig.kPreserveAllTensors
    interpreter = ours.Interpreter.from_file(PATH, intrepreter_config=config, target="luci")
    interpreter.invoke()
    assert interpreter.GetTensor(3, 0)["tensor_data"].min() == -127
    with pytest.raises(ValueError, match="the target is 'lucy'"):
        ours.Interpreter.from_file(PATH, target="lucy")
