from passlens.core.dialects.tensorflow.passes.waiting import is_stateless
from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, Match, NodeView, no_match, op, require, rule

_MAX_NODES = 4096


def _back_edges(node: NodeView) -> list[int]:
    inputs = enumerate(node.inputs)
    return [port for port, value in inputs if value and value.producer.record.closes_loop]


@rule(op("Merge", role="variable", where=_back_edges), phase="back", formats=["tensorflow"])
def remove_unread_loop(m: Match, edit: Edit) -> None:
    """A variable of a TensorFlow 1 loop goes if only its own next value depends on it.

    So does a whole loop, such as one in a branch that was removed. The clean-up leaves these,
    because each node of a cycle is read. It refuses if one of the nodes may have side effects.
    """
    queue, seen, has_inner_loop = [m.root], {m.root}, False
    for node in queue:
        has_inner_loop |= node.op == "Enter"
        leaves = node.op == "Exit" and node.is_read and not has_inner_loop
        if leaves or node.kind is Kind.OUTPUT or len(queue) > _MAX_NODES:
            no_match(f"{m.root.name} leads to {node.name}, which is in use")
        readers = [reader for output in node.outputs for reader in output.readers]
        for reader in (*readers, *node.control_outputs):
            if reader not in seen:
                seen.add(reader)
                queue.append(reader)
    for node in queue:
        require(is_stateless(node), f"the {node.op} {node.name} may have side effects")
        for port in _back_edges(node):
            edit.set_input(node, port, None)
        edit.remove(node)
