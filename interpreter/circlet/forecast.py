"""The shapes that a run will have, as far as the shapes of its inputs decide them."""

from collections.abc import Sequence

from circlet.errors import CircletError
from circlet.model import ABSENT, Operator, Shape
from circlet.model.flow import called_subgraphs
from circlet.runtime.graph import ValueNotKnown
from circlet.runtime.module import RuntimeModule
from circlet.runtime.planner import Planner

Shapes = dict[int, Shape]  # by tensor index


class Forecast:
    """Configures operators without running them. Each subgraph is visited once."""

    def __init__(self, module: RuntimeModule) -> None:
        self._module = module
        self._visited: dict[int, tuple[list[Shape], Shapes]] = {}

    def of(self, subgraph: int, inputs: Sequence[Shape]) -> Shapes:
        """Without the tensors whose shapes depend on data."""
        runner = self._module.runners[subgraph]
        shapes = {index: shape for index, (shape, _) in runner.constants.items()}
        shapes |= {index: array.shape for index, array in runner.variables.items()}
        given = dict(zip(runner.subgraph.inputs, inputs, strict=True))
        shapes |= given
        planner = Planner(runner, given)
        for operator in runner.schedule:
            if not all(index == ABSENT or index in shapes for index in operator.inputs):
                continue
            try:
                outputs = planner.configure(operator).outputs
            except ValueNotKnown:
                continue
            if self._module.kernels[operator.name].runs_subgraphs:
                arguments = [shapes[index] for index in operator.inputs if index != ABSENT]
                for tensor, shape in zip(outputs, self._results(operator, arguments), strict=False):
                    if shape is not None:
                        tensor.shape, tensor.is_dynamic = shape, False
            shapes |= {t.spec.index: t.shape for t in outputs if not t.is_dynamic}
        return shapes

    def _results(self, operator: Operator, inputs: list[Shape]) -> list[Shape | None]:
        """Known where all branches agree, or where a loop's body changes no shape."""
        callees = called_subgraphs(operator)
        if operator.name == "WHILE":
            return [*inputs] if self._call(callees[-1], inputs) == inputs else []
        if operator.name in ("IF", "STABLEHLO_CASE"):
            inputs = inputs[1:]
        elif operator.name != "STABLEHLO_COMPOSITE":
            return []
        choices = zip(*(self._call(callee, inputs) for callee in callees), strict=True)
        return [shapes[0] if len(set(shapes)) == 1 else None for shapes in choices]

    def _call(self, subgraph: int, inputs: list[Shape]) -> list[Shape | None]:
        if subgraph not in self._visited:
            try:
                self._visited[subgraph] = inputs, self.of(subgraph, inputs)
            except CircletError:  # a run with these shapes need not come this way
                self._visited[subgraph] = inputs, {}
        first_inputs, shapes = self._visited[subgraph]
        outputs = self._module.model.subgraphs[subgraph].outputs
        return [shapes.get(index) if inputs == first_inputs else None for index in outputs]
