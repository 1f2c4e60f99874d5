"""The rewrites of a graph, in the order in which they run. Each is `rewrite(graph, context)`.

None changes an integer. Observed runs skip them all, and so are what they are tested against.
"""

from circlet.passes.attention import fuse_attention
from circlet.passes.chains import join_chains
from circlet.passes.epilogues import absorb_epilogues
from circlet.passes.folding import fold_constants
from circlet.passes.hoisting import hoist_invariants
from circlet.passes.inlining import inline_composites
from circlet.passes.list_shapes import size_lists_before_loops
from circlet.passes.lists import update_lists_in_place
from circlet.passes.padding import absorb_padding
from circlet.passes.products import fold_views_into_products
from circlet.passes.pruning import drop_finished
from circlet.passes.tables import tabulate_chains
from circlet.passes.views import share_memory

# Once, on each subgraph without shapes; on a callee before its callers.
LOAD_PASSES = (inline_composites, fold_constants, update_lists_in_place, size_lists_before_loops)
# For each plan, on nodes that are configured; on a region before the graph around it.
PLAN_PASSES = (
    drop_finished,
    hoist_invariants,
    fuse_attention,
    fold_views_into_products,
    absorb_padding,
    tabulate_chains,
    absorb_epilogues,
    join_chains,
    share_memory,  # last, since it depends on when each tensor is read
)
