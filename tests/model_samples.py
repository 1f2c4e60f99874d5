"""Small models for the loader's tests."""

import numpy as np

from circlet.model import load_model
from circlet_schema import objects as schema
from model_builder import ModelBuilder, serialize


def dense_layer():
    """Tensors: 0 x, 1 weights, 2 y."""
    graph = ModelBuilder("a dense layer")
    x = graph.input([1, 4], "int8", scale=0.5, zero_point=3, name="x", signature=[-1, 4])
    weights = graph.constant(np.ones((2, 4), np.int8), scale=[0.25, 0.5], name="weights")
    y = graph.tensor([1, 2], "int8", scale=1.0, name="y")
    graph.operator("FULLY_CONNECTED", [x, weights, None], [y], "FullyConnectedOptions")
    graph.outputs(y)
    graph.signature("main", {"x": x}, {"y": y})
    graph.metadata("note", b"hello")
    return graph


def edited(graph, changes, format="tflite"):
    """The model's bytes after changes such as {"subgraphs.0.tensors.1.buffer": 9}."""
    model = graph.to_object(format)
    for path, value in changes.items():
        *steps, last = path.split(".")
        target = model
        for step in steps:
            target = target[int(step)] if step.isdigit() else getattr(target, step)
        assert hasattr(target, last), path
        setattr(target, last, value)
    return serialize(model, format)


def tensors_of(content):
    return load_model(content).subgraphs[0].tensors


def operator_of(content):
    return load_model(content).subgraphs[0].operators[0]


def sparse_model(dense, order, blocks, compressed, index_type="Int32Vector"):
    """DENSIFY of `dense`. `blocks` is {axis: size}; `compressed` lists levels of the tree."""
    outer = [length // blocks.get(axis, 1) for axis, length in enumerate(dense.shape)]
    levels = [[*outer, *blocks.values()][axis] for axis in order]

    def value_at(path):
        index = [path[order.index(axis)] for axis in range(len(order))]
        for inner, (axis, size) in enumerate(blocks.items(), start=dense.ndim):
            index[axis] = index[axis] * size + index[inner]
        return dense[tuple(index[: dense.ndim])]

    tree = np.reshape([value_at(path) for path in np.ndindex(*levels)], levels)
    nodes, metadata = [tree], []
    for level, length in enumerate(levels):
        if level not in compressed:
            metadata.append(schema.DimensionMetadataT(denseSize=length))
            nodes = [child for node in nodes for child in node]
            continue
        kept = [[index for index in range(length) if node[index].any()] for node in nodes]
        tag, vector = (
            getattr(schema.SparseIndexVector, index_type),
            getattr(schema, f"{index_type}T"),
        )
        segments = vector(np.cumsum([0, *map(len, kept)]).tolist())
        indices = vector([index for row in kept for index in row])
        metadata.append(schema.DimensionMetadataT(1, 0, tag, segments, tag, indices))
        nodes = [node[index] for node, row in zip(nodes, kept, strict=True) for index in row]

    graph = ModelBuilder()
    sparsity = schema.SparsityParametersT(order, list(blocks), metadata)
    stored = graph.constant(np.array(nodes, dense.dtype), sparsity=sparsity, shape=dense.shape)
    result = graph.tensor(dense.shape, dense.dtype)
    graph.operator("DENSIFY", [stored], [result])
    graph.outputs(result)
    return graph
