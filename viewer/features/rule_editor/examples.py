"""Texts to start from, each of which matches somewhere in the model."""

from collections import Counter
from contextlib import suppress
from itertools import islice

from passlens.core.debugger import Debugger
from passlens.core.errors import PasslensError
from passlens.core.graph import Kind

_RULES = {
    "Relu": "Relu(x) => Max(x, 0)",
    "Div": "Div(x, y) => Mul(x, Reciprocal(y))",
    "Sub": "Sub(x, y) => Add(x, Neg(y))",
    "Identity": "Identity(x) => x",
}
_NODES_READ = 2000
_LONGEST = 40
_PATTERNS_TRIED = 6


def examples_for(debugger: Debugger) -> list[str]:
    """A pair of ops that is common in the model, and a rule if one of the usual ones applies."""
    graph, counts = debugger.graph, debugger.graph.op_counts()
    pairs: dict[tuple[str, str], tuple[int, int]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for node in islice((node for node in graph if node.kind is Kind.OP), _NODES_READ):
        for read in graph.inputs(node.id)[:1]:
            if read and (source := graph[read.node]).kind is Kind.OP:
                pairs.setdefault((source.op, node.op), (source.id, node.id))
                seen[source.op, node.op] += 1
    patterns: list[str] = []
    rules: list[str] = []
    for pair, _ in seen.most_common(_PATTERNS_TRIED):
        with suppress(PasslensError):
            patterns.append(debugger.pattern_from(pairs[pair]))
    for op, _ in Counter(op for _, op in seen.elements()).most_common(1):
        with suppress(PasslensError):
            patterns += [f"{op}(...)"] if debugger.find(f"{op}(...)") else []
    for op, text in _RULES.items():
        if not rules and 0 < counts.get(op, 0) <= _NODES_READ:
            with suppress(PasslensError):
                rules += [text] if debugger.find(text) else []
    return [*[text for text in patterns if len(text) <= _LONGEST][: 2 - len(rules)], *rules]
