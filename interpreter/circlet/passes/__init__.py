"""The rewrites of a graph, in the order in which they run. Each is `rewrite(graph, context)`.

None changes an integer. Observed runs skip them all, and so are what they are tested against.
Like a kernel, a pass is imported only when a model needs it.
"""

import importlib
from collections.abc import Set

from circlet.native.forking import unforked
from circlet.runtime.planner import Pass

# Each has the operators of which it needs one; none if it may serve any model.
# Once, on each subgraph without shapes; on a callee before its callers.
LOAD_PASSES = {
    "inlining.inline_composites": ["STABLEHLO_COMPOSITE"],
    "folding.fold_constants": [],
    "lists.update_lists_in_place": ["WHILE"],
    "list_shapes.size_lists_before_loops": ["WHILE"],
}
# For each plan, on nodes that are configured; on a region before the graph around it.
PLAN_PASSES = {
    "pruning.drop_finished": [],
    "hoisting.hoist_invariants": ["WHILE"],
    "attention.fuse_attention": ["BATCH_MATMUL"],
    "products.fold_views_into_products": ["BATCH_MATMUL"],
    "padding.absorb_padding": ["PAD", "PADV2"],
    "tables.tabulate_chains": [],
    "epilogues.absorb_epilogues": [],
    "chains.join_chains": [],
    "views.share_memory": [],  # last, since it depends on when each tensor is read
}


def find_passes(operators: Set[str]) -> list[list[Pass]]:
    """Those for loading, and those for planning, a model with these operators."""
    return [
        [_import(name) for name, needs in each.items() if not needs or operators & set(needs)]
        for each in (LOAD_PASSES, PLAN_PASSES)
    ]


def _import(name: str) -> Pass:
    module, function = name.split(".")
    with unforked:
        return getattr(importlib.import_module(f"{__name__}.{module}"), function)
