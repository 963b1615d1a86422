from passlens.core.dialects.tensorflow.passes.waiting import Wait, awaited, hand_on_control, signal
from passlens.core.dialects.traits import ops_of
from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, rule


def _has_control_edges(node: NodeView) -> bool:
    return node.op == "NoOp" or bool(node.control_inputs)


def _may_change(node: NodeView) -> bool:
    """An output's control edge is the output, and a Merge does not wait as other nodes do."""
    return node.kind is not Kind.OUTPUT and node.op not in ("Merge", "RefMerge")


@rule(op("**", role="waiting", where=_has_control_edges), formats=["tensorflow"])
def remove_control_edges(m: Match, edit: Edit) -> None:
    """A control edge that orders nothing goes, and so does a NoOp that nothing waits for then.

    Freezing leaves a NoOp that waits on every weight, which keeps all their Identities alive.
    An edge stays if it leads from a node that may have side effects, or from anything computed
    from one, and if it alone keeps a node in a branch or a loop.
    """
    node = m.root
    if not node.is_read:
        no_match(f"nothing reads {node.name}")
    if node.op == "NoOp" and _release_followers(edit, node):
        return
    # An edge from a NoOp is that NoOp's case.
    earlier = [each for each in node.control_inputs if each.op != "NoOp"]
    if not _may_change(node) or not earlier:
        no_match(f"no control edge of {node.name} is idle")
    kept, use = awaited(node), ""
    for each in earlier:
        others = [value for value in kept if value != signal(each)]
        if found := Wait(signal(each)).use_beside(others):
            use = f"the control edge from {each.name} {found}"
        else:
            kept = others
            edit.set_control(each, node, waits=False)
    if len(kept) == len(awaited(node)):
        no_match(use)


def _release_followers(edit: Edit, noop: NodeView) -> bool:
    wait, released = Wait(signal(noop)), False
    for follower in filter(_may_change, noop.control_outputs):
        if not wait.use_beside([value for value in awaited(follower) if value.producer != noop]):
            edit.set_control(noop, follower, waits=False)
            released = True
    return released


def _is_only_waited_for(node: NodeView) -> bool:
    return bool(node.control_outputs) and not any(each.other_reader() for each in node.outputs)


@rule(op(["NoOp", "Identity"], role="relay", where=_is_only_waited_for), formats=["tensorflow"])
def bypass_control_relay(m: Match, edit: Edit) -> None:
    """A NoOp or an Identity that only passes on one control edge goes.

    The nodes that waited for it wait for the node before it. An Identity stays if it reads a
    Switch, since a control edge from the Switch itself would not say which branch is taken.
    """
    relay, sources = m.root, awaited(m.root)
    if len(sources) != 1:
        no_match(f"{relay.name} waits for {len(sources)} nodes, not one")
    first = sources[0].producer
    if relay.op == "Identity":
        if first.op in ("Switch", "RefSwitch"):
            no_match(f"{relay.name} marks a branch of {first.name}")
        ops_of(relay).check_merge(relay)
    for follower in relay.control_outputs:
        if not _may_change(follower):
            no_match(f"{follower.name} waits for {relay.name} itself")
    hand_on_control(edit, relay, first)
