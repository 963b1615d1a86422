"""All that a rule is written with. Built-in rules use nothing else of the engine."""

from passlens.core.rewrite.custom_ops import kernel, shape_function
from passlens.core.rewrite.edit import Edit
from passlens.core.rewrite.outcome import fail, known, no_match, refuse, require
from passlens.core.rewrite.pattern import const, either, op, optional, show, value
from passlens.core.rewrite.pattern import show as as_text
from passlens.core.rewrite.rule import Match, rule
from passlens.core.rewrite.views import GraphView, NodeView, ValueView
from passlens.core.rewrite.walk import Walk, graph_pass

__all__ = [
    "Edit",
    "GraphView",
    "Match",
    "NodeView",
    "ValueView",
    "Walk",
    "as_text",
    "const",
    "either",
    "fail",
    "graph_pass",
    "kernel",
    "known",
    "no_match",
    "op",
    "optional",
    "refuse",
    "require",
    "rule",
    "shape_function",
    "show",
    "value",
]
