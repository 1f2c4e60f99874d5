"""Runs one script on LiteRT and on circlet.litert, and gives what it saw in comparable form."""

import numpy as np

import circlet
import circlet.litert
from circlet.model import load_model
from peers import import_litert

BUILT_IN_ERRORS = (ValueError, RuntimeError, TypeError, AttributeError)
TEMPORARIES = ("", "BatchMatMul_scratch_buffer", "Conv_row_sums", "Lstm_row_sums")


def plain(value):
    """Equal only if types, dtypes, shapes, values and the order of keys all are."""
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(plain, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return type(value), value


def outcome(module, function, *arguments):
    """The result, or the built-in type of the error."""
    try:
        return plain(function(*arguments))
    except BUILT_IN_ERRORS as error:
        assert isinstance(error, circlet.CircletError) == (module is circlet.litert), repr(error)
        return next(kind for kind in BUILT_IN_ERRORS if isinstance(error, kind))


def open_model(module, content, kernels="BUILTIN_REF", **options):
    resolver = module.OpResolverType[kernels]
    return module.Interpreter(
        model_content=content, experimental_op_resolver_type=resolver, **options
    )


def all_details(interpreter, content):
    """Without what LiteRT appends to the file's: its temporaries, and DELEGATE nodes."""
    subgraphs = load_model(content).subgraphs
    signatures = interpreter.get_signature_list()
    details = {
        "inputs": interpreter.get_input_details(),
        "outputs": interpreter.get_output_details(),
        "signatures": signatures,
        "subgraphs": interpreter.num_subgraphs(),
        "operators": _cut(interpreter, interpreter._get_ops_details(), subgraphs[0].operators),
    }
    for each in subgraphs:
        tensors = _cut(interpreter, interpreter.get_tensor_details(each.index), each.tensors)
        details |= {f"tensor {each.index}:{tensor['index']}": tensor for tensor in tensors}
    for key in signatures:
        runner = interpreter.get_signature_runner(key)
        details[f"signature {key}"] = runner.get_input_details(), runner.get_output_details()
    return {name: plain(value) for name, value in details.items()}


def _cut(interpreter, details, in_file):
    if isinstance(interpreter, circlet.litert.Interpreter):
        return details
    for added in details[len(in_file) :]:
        assert added.get("op_name", "DELEGATE") == "DELEGATE"
        assert added.get("name", "") in TEMPORARIES
    return details[: len(in_file)]


def on_both(script):
    """LiteRT's result, then circlet's."""
    return script(import_litert()), script(circlet.litert)
