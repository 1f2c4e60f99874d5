"""The forms that a target gets wrong."""

import json

from circlet.model import load_model
from circlet.targets import find_target
from circlet.workbench.costs import Shapes
from circlet.workbench.targets import forms_of


def faults(source, target):
    forms = [op for graph in load_model(source).subgraphs for op in forms_of(Shapes(graph, {}))]
    return [fault.reason for op in forms for fault in find_target(target).faults(op)]


def test_measured_cases_are_faults_only_where_the_target_was_wrong(shared):
    paths = sorted(shared.glob("targets/*/*/case.json"))
    assert paths
    for path in paths:
        case = json.loads(path.read_text("utf-8"))
        found = faults(next(path.parent.glob("model.*")), case["target"])
        assert bool(found) == (case.get("expect") == "error"), path
