"""What a model's operations mean: its opsets, and which functions it has."""

from __future__ import annotations

from passlens.core.dialects import definition_of
from passlens.core.diff.pairing import Pairing
from passlens.core.graph import Graph


def opsets_in_use(graph: Graph) -> dict[str, int]:
    domains = {"", *(node.domain for node in graph)}
    return {domain: version for domain, version in graph.info.opsets.items() if domain in domains}


def redefined(pairing: Pairing) -> list[str]:
    """The opsets, and the functions' interfaces, that both models have in different versions."""
    before, after = pairing.old.graph, pairing.new.graph
    unnamed = definition_of(before.info.format).conventions.default_domain
    notes = [
        f"opset {domain or unnamed} {version} to {after.info.opsets[domain]}"
        for domain, version in opsets_in_use(before).items()
        if after.info.opsets.get(domain, version) != version
    ]
    for name, old in before.functions.items():
        new = after.functions.get(name)
        if new is not None and pairing.old.look[old] != pairing.new.look[new]:
            notes.append(f"function {name}")
    return notes
