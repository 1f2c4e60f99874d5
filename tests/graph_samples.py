"""Small models of several operators, for the tests of the runtime and the public API."""

import numpy as np

from model_builder import ModelBuilder


def floats(*values):
    return np.array(values, np.float32)


def apply(graph, name, inputs, shape=(), type="float32", /, *options, **fields):
    """Adds an operator with one output, and gives that."""
    output = graph.tensor(
        shape, type, name=fields.pop("name", None), signature=fields.pop("signature", None)
    )
    graph.operator(name, inputs, [output], *options, **fields)
    return output


def add(graph, first, second, shape=(), type="float32", **fields):
    return apply(graph, "ADD", [first, second], shape, type, "AddOptions", **fields)


def multiply(graph, first, second, shape=(), type="float32", **fields):
    return apply(graph, "MUL", [first, second], shape, type, "MulOptions", **fields)


def join(graph, inputs, shape=(), type="float32"):
    return apply(graph, "CONCATENATION", inputs, shape, type, "ConcatenationOptions", axis=0)


def handle(graph, name="total", **fields):
    options = {"shared_name": name, "container": ""} | fields
    return apply(graph, "VAR_HANDLE", [], [], "resource", "VarHandleOptions", **options)


def read(graph, variable, shape, type="float32"):
    return apply(graph, "READ_VARIABLE", [variable], shape, type)


def assign(graph, variable, value):
    graph.operator("ASSIGN_VARIABLE", [variable, value], [])


def call_once(graph, subgraph):
    graph.operator("CALL_ONCE", [], [], "CallOnceOptions", init_subgraph_index=subgraph)


def branch(graph, inputs, outputs, then, otherwise):
    subgraphs = {"then_subgraph_index": then, "else_subgraph_index": otherwise}
    graph.operator("IF", inputs, outputs, "IfOptions", **subgraphs)


def loop(graph, inputs, outputs, condition, body):
    subgraphs = {"cond_subgraph_index": condition, "body_subgraph_index": body}
    graph.operator("WHILE", inputs, outputs, "WhileOptions", **subgraphs)


def composite(graph, inputs, outputs, body):
    """LiteRT needs attributes, though it does not read them."""
    options = {"name": "block", "decomposition_subgraph_index": body, "composite_attributes": [0]}
    graph.operator("STABLEHLO_COMPOSITE", inputs, outputs, "StableHLOCompositeOptions", **options)


def call(graph, body, inputs, shape):
    """Adds a composite with one output, and gives that."""
    composite(graph, inputs, [output := graph.tensor(shape)], body)
    return output


def initializer(model, values, name="total"):
    subgraph = model.subgraph()
    assign(subgraph, handle(subgraph, name), subgraph.constant(values))
    return subgraph


def accumulate(graph, variable, value, shape):
    total = add(graph, read(graph, variable, shape), value, shape)
    assign(graph, variable, total)
    return total


def affine_model(length=4, **details):
    """y = 2 * (x + 1) + x."""
    graph = ModelBuilder()
    x = graph.input([length], name="x", **details)
    shifted = add(graph, x, graph.constant(1.0, name="one"), [length], name="shifted")
    doubled = multiply(graph, shifted, graph.constant(2.0), [length], name="doubled")
    graph.outputs(add(graph, doubled, x, [length], name="y"))
    return graph.build()


def accumulator_model(name="total"):
    """Adds its input to a variable that starts as [10, 20], and gives the sum."""
    graph = ModelBuilder()
    call_once(graph, initializer(graph, floats(10, 20), name))
    graph.outputs(accumulate(graph, handle(graph, name), graph.input([2], name="x"), [2]))
    return graph.build()


def history_model(first, type="float32"):
    """Appends its input to a variable that starts as `first`, and gives all of it."""
    graph = ModelBuilder()
    call_once(graph, initializer(graph, first, "history"))
    variable, x = handle(graph, "history"), graph.input([1], type)
    longer = join(graph, [read(graph, variable, [1], type), x], [2], type)
    assign(graph, variable, longer)
    graph.outputs(longer)
    return graph.build()


def counted_loop(shapes, step):
    """Takes a count and floats of these shapes, and applies `step(body, *values)` so often."""
    graph = ModelBuilder()
    condition, body = graph.subgraph(), graph.subgraph()
    outer, tested, inner = (
        [each.input([], "int32"), *map(each.input, shapes)] for each in (graph, condition, body)
    )
    condition.outputs(apply(condition, "GREATER", [tested[0], condition.constant(0)], [], "bool"))
    fewer = add(body, inner[0], body.constant(-1), [], "int32", name="fewer")
    body.outputs(fewer, *step(body, *inner[1:]))
    results = [graph.tensor([], "int32"), *map(graph.tensor, shapes)]
    loop(graph, outer, results, condition, body)
    graph.outputs(*results[1:])
    return graph.build()


def set_item(graph, items, index, item, **changes):
    """`items[index] = item[0]` for matrices, as the converter writes it.

    `changes` has other constants and types, by name.
    """

    def constant(name, values):
        return graph.constant(changes.get(name, np.int32(values)))

    def vector(name, first, rest):
        types = [changes.get(f"{name} {part} type", "int32") for part in ("first", "whole")]
        head = apply(graph, "RESHAPE", [first, constant(f"{name} shape", [1])], [1], types[0])
        return join(graph, [head, constant(f"{name} rest", [rest])], [2], types[1])

    following = add(graph, index, constant("one", 1), [], "int32")
    bounds = (
        [constant("zeros", [0, 0]), vector("size", index, -1)],
        [vector("begin", following, 0), constant("all", [-1, -1])],
    )
    head, tail = (
        apply(graph, "SLICE", [items, *each], [1, 1], signature=[-1, -1]) for each in bounds
    )
    return join(graph, [head, item, tail], [1, 1])


def tangle(seed):
    """Tensors of many sizes, some equal, with lifetimes that cross."""
    rng, graph = np.random.default_rng(seed), ModelBuilder()
    sizes = {graph.input([size]): size for size in rng.integers(1, 30, 3).tolist()}
    for _ in range(25):
        parts = rng.choice(list(sizes)[-7:], rng.integers(1, 4)).tolist()
        size = sum(sizes[part] for part in parts)
        if size < 100:
            sizes[join(graph, parts, [size])] = size
        else:
            size = int(rng.integers(1, sizes[parts[0]] + 1))
            inputs = [parts[0], graph.constant([0]), graph.constant([size])]
            sizes[apply(graph, "SLICE", inputs, [size])] = size
    graph.outputs(*rng.choice(list(sizes), 2, replace=False).tolist())
    return graph
