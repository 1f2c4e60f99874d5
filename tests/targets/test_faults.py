"""The forms that a target gets wrong."""

import json

from circlet.model import load_model
from circlet.targets import find_target
from circlet.targets.forms import Operand, forms_of


def faults(source, target):
    model = load_model(source)
    [graph] = model.subgraphs
    forms = forms_of(model, graph, [Operand(spec, spec.shape) for spec in graph.tensors])
    return [fault.reason for op in forms for fault in find_target(target).faults(op)]


def test_measured_cases_are_faults_only_where_the_target_was_wrong(shared):
    paths = sorted(shared.glob("targets/*/*/case.json"))
    assert paths
    for path in paths:
        case = json.loads(path.read_text("utf-8"))
        found = faults(next(path.parent.glob("model.*")), case["target"])
        assert bool(found) == (case.get("expect") == "error"), path
