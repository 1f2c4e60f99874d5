"""Random programs, where loops, branches, state, views and updates in place meet each other."""

import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import (
    add,
    apply,
    assign,
    branch,
    call_once,
    composite,
    handle,
    loop,
    multiply,
    read,
    set_item,
)
from layer_samples import pick
from model_builder import ModelBuilder
from tapes import is_native

ROWS, COLUMNS = SHAPE = 4, 6
FIRST_STATE = np.ones(SHAPE, np.float32)


class Block:
    """One subgraph. Each step adds operators, and the same arithmetic in numpy, on SHAPE.

    A formula takes `known`, the values so far by tensor, which also holds the variable.
    """

    def __init__(self, rng, model, graph, depth, count, is_counted=False):
        self.rng, self.graph, self.depth, self.formulas = rng, graph, depth, []
        self.model, self.is_counted = model, is_counted  # whether its row is a loop's counter
        self.row = graph.input([], "int32")  # known only at run time, and always in range
        self.inputs = [graph.input(SHAPE) for _ in range(count)]
        self.values = list(self.inputs)

    def grow(self, output_count):
        plain = [self.sum, self.sum, self.gate, self.layer, self.reshape, self.constant]
        moving = [self.swap, self.swap, self.update, self.update, self.bound_by_row]
        moving += [self.set_item] * 3 * self.is_counted
        calls = [self.loop, self.loop, self.branch, self.composite] if self.depth < 2 else []
        for _ in range(self.rng.integers(1, 8)):
            pick(self.rng, [*plain, *moving, self.exchange, *calls])()
        self.outputs = [self.value() for _ in range(output_count)]
        return self

    def evaluate(self, state, row, values):
        known = {"state": state, self.row: row, **dict(zip(self.inputs, values, strict=True))}
        for results, formula in self.formulas:
            known.update(zip(results, formula(known), strict=True))
        return [known[index] for index in self.outputs]

    def value(self):
        return self.values[-1] if self.rng.random() < 0.4 else pick(self.rng, self.values)

    def note(self, result, formula):
        self.note_all([result], lambda known: [formula(known)])

    def note_all(self, results, formula):
        self.values += results
        self.formulas.append((results, formula))

    def child(self, count, is_counted=False):
        """It takes and gives so many values."""
        graph = self.model.subgraph()
        return Block(self.rng, self.model, graph, self.depth + 1, count, is_counted).grow(count)

    def constant(self):
        values = self.rng.normal(size=SHAPE).astype(np.float32)
        self.note(self.graph.constant(values), lambda known: values)

    def sum(self):
        a, b = self.value(), self.value()
        total = apply(self.graph, "TANH", [add(self.graph, a, b, SHAPE)], SHAPE)
        self.note(total, lambda known: np.tanh(known[a] + known[b]))

    def gate(self):
        a, b = self.value(), self.value()
        gated = multiply(self.graph, a, apply(self.graph, "LOGISTIC", [b], SHAPE), SHAPE)
        self.note(gated, lambda known: known[a] / (1 + np.exp(-known[b])))

    def layer(self):
        x, residual = self.value(), self.value()
        weights = (self.rng.normal(size=[COLUMNS] * 2) / 4).astype(np.float32)
        operands = [x, self.graph.constant(weights), None]
        product = apply(self.graph, "FULLY_CONNECTED", operands, SHAPE)
        result = apply(self.graph, "RELU6", [add(self.graph, residual, product, SHAPE)], SHAPE)
        self.note(result, lambda known: np.clip(known[x] @ weights.T + known[residual], 0, 6))

    def reshape(self):
        x = result = self.value()
        for shape in [ROWS * COLUMNS], SHAPE:
            result = apply(
                self.graph, "RESHAPE", [result, self.graph.constant(np.int32(shape))], shape
            )
        self.note(result, lambda known: known[x])

    def swap(self):
        """The second half of one value, negated or not, before the first half of another."""
        graph, a, b, axis = self.graph, self.value(), self.value(), int(self.rng.random() < 0.2)
        half, sign = [n // (1 + (i == axis)) for i, n in enumerate(SHAPE)], pick(self.rng, [1, -1])
        pieces = [[graph.tensor(half), graph.tensor(half)] for _ in range(2)]
        for source, own in zip((a, b), pieces, strict=True):
            graph.operator(
                "SPLIT", [graph.constant(axis), source], own, "SplitOptions", num_splits=2
            )
        first = pieces[0][1] if sign > 0 else apply(graph, "NEG", [pieces[0][1]], half)
        options = SHAPE, "float32", "ConcatenationOptions"
        joined = apply(graph, "CONCATENATION", [first, pieces[1][0]], *options, axis=axis)

        def formula(known):
            (_, second), (other, _) = (np.split(known[x], 2, axis) for x in (a, b))
            return np.concatenate([sign * second, other], axis)

        self.note(joined, formula)

    def first_row(self, x):
        bounds = [self.graph.constant(np.int32(each)) for each in ([0, 0], [1, COLUMNS])]
        return apply(self.graph, "SLICE", [x, *bounds], [1, COLUMNS])

    def corner(self):
        operands = [self.row, self.graph.constant(0)]
        return apply(self.graph, "PACK", operands, [2], "int32", "PackOptions", values_count=2)

    def with_row(self, result, target, source):
        def formula(known):
            return np.where(
                np.arange(ROWS)[:, None] == known[self.row], known[source][0], known[target]
            )

        self.note(result, formula)

    def update(self):
        a, b = self.value(), self.value()
        operands = [a, self.first_row(b), self.corner()]
        self.with_row(apply(self.graph, "DYNAMIC_UPDATE_SLICE", operands, SHAPE), a, b)

    def set_item(self):
        a, b = self.value(), self.value()
        self.with_row(set_item(self.graph, a, self.row, self.first_row(b)), a, b)

    def bound_by_row(self):
        a, b, size = self.value(), self.value(), self.graph.constant(np.int32([1, COLUMNS]))
        if self.rng.integers(2):
            row = apply(self.graph, "SLICE", [b, self.corner(), size], [1, COLUMNS])
        else:
            row = apply(self.graph, "GATHER", [b, self.row], [COLUMNS], "float32", "GatherOptions")
        total = apply(self.graph, "MINIMUM", [a, row], SHAPE)
        self.note(total, lambda known: np.minimum(known[a], known[b][known[self.row]]))

    def exchange(self):
        x, variable = self.value(), handle(self.graph)
        before = read(self.graph, variable, SHAPE)
        assign(self.graph, variable, x)

        def formula(known):
            known["state"].append(known[x])
            return known["state"].pop(0)

        self.note(before, formula)

    def arguments(self):
        given = [self.value() for _ in range(self.rng.integers(1, 4))]
        return given, [self.graph.tensor(SHAPE) for _ in given]

    def loop(self):
        (given, results), graph = self.arguments(), self.graph
        is_counted = self.rng.random() < 0.5
        body, condition = self.child(len(given), is_counted), self.model.subgraph()
        for place, passed in enumerate(body.inputs):
            body.outputs[place] = passed if self.rng.random() < 0.3 else body.outputs[place]
        body.graph.outputs(
            add(body.graph, body.row, body.graph.constant(1), [], "int32"), *body.outputs
        )
        row, *_ = [condition.input([], "int32"), *(condition.input(SHAPE) for _ in given)]
        condition.outputs(apply(condition, "LESS", [row, condition.constant(ROWS - 1)], [], "bool"))
        start = graph.constant(0) if is_counted else self.row
        loop(graph, [start, *given], [graph.tensor([], "int32"), *results], condition, body.graph)

        def formula(known):
            values = [known[index] for index in given]
            for turn in range(0 if is_counted else known[self.row], ROWS - 1):
                values = body.evaluate(known["state"], turn, values)
            return values

        self.note_all(results, formula)

    def branch(self):
        (given, results), graph = self.arguments(), self.graph
        arms = [self.child(len(given)) for _ in range(2)]
        for arm in arms:
            arm.graph.outputs(*arm.outputs)
        is_low = apply(graph, "LESS", [self.row, graph.constant(2)], [], "bool")
        branch(graph, [is_low, self.row, *given], results, arms[0].graph, arms[1].graph)
        self.note_call(results, given, lambda row: arms[row >= 2])

    def composite(self):
        given, results = self.arguments()
        body = self.child(len(given))
        body.graph.outputs(*body.outputs)
        for _ in range(self.rng.integers(1, 3)):  # perhaps again, on other constants
            composite(self.graph, [self.row, *given], results, body.graph)
            self.note_call(results, given, lambda row: body)
            given, results = (
                [self.value() for _ in given],
                [self.graph.tensor(SHAPE) for _ in given],
            )

    def note_call(self, results, given, choose):
        def formula(known):
            row = known[self.row]
            return choose(row).evaluate(known["state"], row, [known[index] for index in given])

        self.note_all(results, formula)


def random_program(rng):
    graph = ModelBuilder()
    first = graph.subgraph()
    assign(first, handle(first), first.constant(FIRST_STATE))
    call_once(graph, first)
    main = Block(rng, graph, graph, 0, 2).grow(3)
    graph.outputs(*main.outputs)
    return main, graph.build()


@pytest.mark.parametrize("seed", range(40))
def test_the_optimised_run_equals_the_observed_one_and_the_formulas(seed):
    rng = np.random.default_rng(seed)
    main, model = random_program(rng)
    optimised, observed = circlet.Interpreter(model), circlet.Interpreter(model)
    observed.attach(circlet.Observer())
    state = [FIRST_STATE]
    for row in rng.permutation(ROWS).tolist():
        values = list(rng.normal(size=(2, *SHAPE)).astype(np.float32))
        expected = [each.astype(np.float32) for each in main.evaluate(state, row, values)]
        given = [each.copy(order="CF"[row == 1]) for each in values]
        for net in optimised, observed:
            assert_results(net.run(np.array(row, np.int32), *given), expected, 2e-4)
        assert_results(given, values, 0)
    assert is_native(optimised)
