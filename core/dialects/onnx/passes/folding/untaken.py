"""A branch may be wrong for these shapes and never be taken. Runtimes must not see that early."""

from passlens.core.inference.facts import WOULD_FAIL
from passlens.core.rewrite import NodeView, refuse

_MAX_NODES = 32


def require_no_failure_ahead(node: NodeView) -> None:
    """Refuse if sizes that became constants would let a runtime reject the model as it loads."""
    if node.scope is None or not (node.op == "Reshape" or node.output.elements):
        return
    found = [node]
    for each in found:
        if any(text.startswith(WOULD_FAIL) for _, text in each.inferred.notes):
            refuse(f"{each.name} cannot run with these sizes, and runtimes reject that on loading")
        if len(found) < _MAX_NODES:
            readers = (reader for output in each.outputs for reader in output.readers)
            found += [reader for reader in dict.fromkeys(readers) if reader not in found]
