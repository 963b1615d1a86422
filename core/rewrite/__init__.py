"""All that a rule is written with. Built-in rules use nothing else of the engine."""

from passlens.core.rewrite.edit import Edit
from passlens.core.rewrite.outcome import fail, known, no_match, refuse, require
from passlens.core.rewrite.pattern import const, either, op, optional, show, value
from passlens.core.rewrite.rule import Match, rule
from passlens.core.rewrite.views import GraphView, NodeView, ValueView

__all__ = [
    "Edit",
    "GraphView",
    "Match",
    "NodeView",
    "ValueView",
    "const",
    "either",
    "fail",
    "known",
    "no_match",
    "op",
    "optional",
    "refuse",
    "require",
    "rule",
    "show",
    "value",
]
