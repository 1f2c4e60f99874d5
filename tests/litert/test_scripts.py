"""The same statements give the same values, or the same type of error, as on LiteRT."""

import inspect
import pickle

import numpy as np
import pytest

from graph_samples import add, affine_model, apply, multiply
from litert_scripts import on_both, open_model, outcome
from locations import DIGITS
from model_builder import ModelBuilder
from model_samples import dense_layer, edited


def gather_model(type, shape):
    """Tensors: 0 values, 1 indices, 2 result."""
    graph = ModelBuilder()
    inputs = [graph.input([3], type), graph.input(shape, "int32")]
    graph.outputs(apply(graph, "GATHER", inputs, shape, type, "GatherOptions"))
    return graph.build()


def signatures_model():
    graph = ModelBuilder()
    for each, key, combine in ((graph, "sum", add), (graph.subgraph(), "product", multiply)):
        inputs = {name: each.input([1], signature=[-1]) for name in "ba"}
        result = combine(each, *inputs.values(), [1])
        each.outputs(result)
        each.signature(key, inputs, {"result": result})
    return graph.build()


def recurrent_model():
    """y = state = x + state. Tensors: 0 x, 1 state, 5 y."""
    graph = ModelBuilder()
    x, state = graph.input([1, 1]), graph.tensor([1, 1], variable=True)
    inputs = [x, graph.constant([[1.0]]), graph.constant([[1.0]]), graph.constant([0.0]), state]
    graph.outputs(apply(graph, "RNN", inputs, [1, 1], "float32", "RNNOptions"))
    return graph.build()


def one_operator(name, type="float32", result=None):
    graph = ModelBuilder()
    graph.outputs(apply(graph, name, [graph.input([3], type)], [3], result or type))
    return graph.build()


def identity_model():
    graph = ModelBuilder()
    graph.outputs(graph.input([1]))
    return graph.build()


MODELS = {
    "identity": identity_model(),
    "dense": dense_layer().build(),  # tensors: 0 x, 1 weights, 2 y
    "affine": affine_model(),  # tensors: 0 x, 1 one, 2 shifted, 4 doubled, 5 y
    "strings": gather_model("string", [2]),
    "scalar": gather_model("float32", []),
    "signatures": signatures_model(),
    "recurrent": recurrent_model(),
    "custom": one_operator("Unknown"),
    "where": one_operator("WHERE", "bool", "int64"),
    "nibbles": one_operator("CAST", "int4", "float32"),
}
NAMES = {
    "np": np,
    "pickle": pickle,
    "x": np.array([[5, 7, -9, 27]], np.int8),
    "f": lambda *values: np.array(values, np.float32),
    "path": DIGITS / "digits.tflite",
    "content": MODELS["dense"],
    "bad_scales": edited(dense_layer(), {"subgraphs.0.tensors.1.quantization.scale": [1.0] * 3}),
}

# Each line is one step, on the interpreter `net` of the model that the name starts with.
SCRIPTS = {
    "dense: construction": """
        module.Interpreter(path).num_subgraphs()
        module.Interpreter(str(path), None, [], 2, module.OpResolverType.BUILTIN).num_subgraphs()
        module.InterpreterWithCustomOps(model_content=content).num_subgraphs()
        module.InterpreterWithCustomOps(["no_such_registerer"], model_content=content)
        module.Interpreter()
        module.Interpreter(path, content)
        module.Interpreter(path.with_name("missing.tflite"))
        module.Interpreter(path.with_name("labels.txt"))
        module.Interpreter(7)
        module.Interpreter(model_content=b"")
        module.Interpreter(model_content=b"junk" * 9)
        module.Interpreter(model_content=content[: len(content) // 2])
        module.Interpreter(model_content=bad_scales)
        module.Interpreter(model_content=bytearray(content))
        module.Interpreter(model_content=memoryview(content))
        module.Interpreter(path, num_threads=0)
        module.Interpreter(path, num_threads=1.5)
        module.Interpreter(path, experimental_op_resolver_type=2)
        [(each.name, each.value) for each in module.OpResolverType]
        net.experimental_compress_quantization_zero_points
        pickle.dumps(net)
    """,
    "dense: order of calls": """
        net.invoke()
        net.set_tensor(0, x)
        net.get_tensor(0)
        net.get_tensor(1)
        net.get_tensor(2)
        net.tensor(0)()
        net.reset_all_variables()
        net.allocate_tensors()
        net.invoke()
        net.set_tensor(0, x)
        net.allocate_tensors()
        net.get_tensor(0)
        net.invoke()
        net.get_tensor(2)
        net.get_tensor(2).fill(0)
        net.get_tensor(np.int32(2), 0)
    """,
    "dense: arguments": """
        net.allocate_tensors()
        net.set_tensor(0, x.astype(np.uint8))
        net.set_tensor(0, x.astype(np.float32))
        net.set_tensor(0, x.tolist())
        net.set_tensor(0, [[1], [2, 3]])
        net.set_tensor(0, None)
        net.set_tensor(0, x[0])
        net.set_tensor(0, x[:, :1])
        net.set_tensor(-1, x)
        net.set_tensor(99, x)
        net.set_tensor("x", x)
        net.set_tensor([0], x)
        net.set_tensor(np.int64(0), x[:, ::-1])
        net.get_tensor(0)
        net.set_tensor(0, [x[0]])
        net.get_tensor(0)
        net.get_tensor(-1)
        net.get_tensor(99)
        net.get_tensor("y")
        net.get_tensor(1, 1)
        net.get_tensor(1, -1)
        net.tensor(99)()
        net.get_tensor_details(1)
        net.get_tensor_details(-1)
        net._get_op_details(0)
        net._get_op_details(1)
        net._get_op_details(-1)
    """,
    "dense: resizing": """
        net.allocate_tensors()
        net.resize_tensor_input(0, [1, 4])
        net.invoke()
        net.resize_tensor_input(0, [2, 5], strict=True)
        net.resize_tensor_input(0, [4], strict=True)
        net.resize_tensor_input(99, [2, 4])
        net.resize_tensor_input(-1, [2, 4])
        net.resize_tensor_input(0, [[2, 4]])
        net.resize_tensor_input(0, 8)
        net.resize_tensor_input(0, None)
        net.resize_tensor_input(0, np.array([2, 4]), strict=True)
        net.invoke()
        net.set_tensor(0, x.repeat(2, 0))
        net.allocate_tensors()
        net.set_tensor(0, x)
        net.set_tensor(0, np.asfortranarray(np.concatenate([x, -x])))
        net.invoke()
        net.get_tensor(2)
        net.resize_tensor_input(0, (1, 4))
        net.allocate_tensors()
        net.get_output_details()
        net.resize_tensor_input(0, [-1, 4])
    """,
    "affine: rank": """
        net.resize_tensor_input(0, [2, 1, 2])
        net.allocate_tensors()
        net.get_tensor_details()
        net.set_tensor(0, f([[1, 2]], [[3, 4]]))
        net.invoke()
        net.get_tensor(5)
    """,
    "affine: views": """
        net.allocate_tensors()
        net.tensor(0)().fill(3)
        net.invoke()
        net.tensor(5)()
        held.append(net.tensor(5)()[1:])
        net.invoke()
        net.allocate_tensors()
        net.resize_tensor_input(0, [2])
        held.clear()
        held.append(net.tensor(0)())
        net.set_tensor(0, f(1, 2, 3, 4))
        held.pop()
        net.invoke()
        net.get_tensor(5)
    """,
    "affine: preserved": """
        net.allocate_tensors()
        net.set_tensor(0, f(1, 2, 3, 4))
        net.invoke()
        [net.get_tensor(index) for index in range(6)]
        net.set_tensor(0, f(5, 6, 7, 8))
        net.invoke()
        [net.get_tensor(index) for index in range(6)]
    """,
    "strings: kinds of array": """
        net.set_tensor(0, np.array(["a", "é", ""]))
        net.allocate_tensors()
        net.set_tensor(1, np.array([1, 0], np.int32))
        net.invoke()
        net.get_tensor(2)
        net.set_tensor(0, np.array([b"a", b"bb", b"c"]))
        net.get_tensor(0)
        net.set_tensor(0, np.array([b"a\\0", "é", b""], object))
        net.invoke()
        net.get_tensor(2)
        net.set_tensor(0, f(1, 2, 3))
        net.set_tensor(0, np.array([1, 2, 3], object))
        net.set_tensor(0, ["a"])
        net.set_tensor(1, ["a", "b"])
    """,
    "scalar: failed run": """
        net.allocate_tensors()
        net.set_tensor(0, f(4, 5, 6))
        net.set_tensor(1, 1)
        net.set_tensor(1, np.int32(7))
        net.invoke()
        net.set_tensor(1, np.int32(1))
        net.invoke()
        net.get_tensor(2)
        net.tensor(2)()
    """,
    "signatures: runners": """
        net.get_signature_list()
        net._get_full_signature_list()
        net.get_signature_runner()
        net.get_signature_runner("other")
        module.SignatureRunner()
        module.SignatureRunner(net)
        held.extend(map(net.get_signature_runner, ["sum", "product"]))
        [run(a=f(2), b=f(3)) for run in held]
        [run(b=f(2, 4), a=f(3, 5)) for run in held]
        [run(b=f(1, 4), a=f(3, 6)) for run in held]
        [(run.get_input_details(), run.get_output_details()) for run in held]
        [net.get_tensor(2, subgraph) for subgraph in (0, 1)]
        held[1](a=f(2))
        held[1](a=f(2), c=f(3))
        held[1](a=[2.0], b=f(3))
        held[1](a=np.array([2.0]), b=f(3))
        held[1](a=f(1, 2), b=f(1, 2, 3))
        held[1](a=f(2), b=f(3))
    """,
    "dense: one signature": "net.get_signature_runner()(x=x)",
    "affine: no signature": """
        net.get_signature_list()
        net.get_signature_runner()
    """,
    "recurrent: state": """
        net.get_tensor(1)
        net.allocate_tensors()
        [net.set_tensor(0, f([2])) or net.invoke() or net.get_tensor(5) for _ in range(3)]
        net.allocate_tensors()
        net.get_tensor(1)
        net.reset_all_variables()
        net.get_tensor(1)
        net.set_tensor(1, f([10]))
        net.set_tensor(0, f([2])) or net.invoke() or net.get_tensor(5)
        net.resize_tensor_input(0, [1, 2])
        net.allocate_tensors()
        net.resize_tensor_input(0, [1, 1])
        net.allocate_tensors()
        net.get_tensor(1)
    """,
    "identity: an output that is an input": """
        net.allocate_tensors()
        net.set_tensor(0, f(1)) or net.invoke() or net.get_tensor(0)
        net.set_tensor(0, f(2)) or net.get_tensor(0)
    """,
    "custom: unresolved": """
        net._get_ops_details()
        net.get_input_details()
        net.allocate_tensors()
        net.invoke()
    """,
    "where: shape from data": """
        net.allocate_tensors()
        net.set_tensor(0, [True, False, True])
        net.invoke()
        net.get_output_details()
        net.get_tensor(1)
    """,
    "nibbles: range": """
        net.allocate_tensors()
        net.set_tensor(0, np.array([8, 0, 0], np.int8))
        net.set_tensor(0, np.array([-8, 0, 7], np.int8))
        net.invoke()
        net.get_tensor(1)
    """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(name):
    model, topic = name.split(": ")
    steps = [line.strip() for line in SCRIPTS[name].strip().splitlines()]

    def script(module):
        options = {"experimental_preserve_all_tensors": topic == "preserved"}
        net = open_model(module, MODELS[model], **options)
        names = NAMES | {"module": module, "net": net, "held": []}
        return [(step, outcome(module, eval, step, names)) for step in steps]

    for expected, actual in zip(*on_both(script), strict=True):
        assert actual == expected


@pytest.mark.parametrize(
    "name", ["Interpreter", "InterpreterWithCustomOps", "SignatureRunner", "Delegate"]
)
def test_members_and_their_parameters(name):
    def script(module):
        members = inspect.getmembers(getattr(module, name))
        return {
            key: inspect.isfunction(member) and parameters(member)
            for key, member in members
            if key == "__init__" or not key.startswith("_")
        }

    def parameters(function):
        listed = inspect.signature(function).parameters.values()
        return [(p.name, str(p.default)) for p in listed if p.name != "limits"]  # circlet's own

    expected, actual = on_both(script)
    assert actual == expected
