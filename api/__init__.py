"""A visual debugger for neural-network graph rewrites. The names here are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.accuracy.accuracy import Accuracy, accuracy
    from passlens.core.accuracy.cure import Cure
    from passlens.core.adapters.commands import command_pass
    from passlens.core.debugger import Debugger, Lineage, Status, Step, load
    from passlens.core.debugger.bisecting import Bisection
    from passlens.core.debugger.comparing import Comparison, diff
    from passlens.core.debugger.snapshots import snapshot
    from passlens.core.dialects.onnx.adapters.functions import model_pass
    from passlens.core.errors import PasslensError
    from passlens.core.graph import UNKNOWN, Delta, Dialect, Fact, Kind, Layout, Shape
    from passlens.core.inference.squeeze import Squeezed, Undecided
    from passlens.core.record.recording import record
    from passlens.core.rewrite import (
        Edit,
        GraphView,
        Match,
        NodeView,
        ValueView,
        Walk,
        as_text,
        const,
        either,
        fail,
        graph_pass,
        kernel,
        known,
        no_match,
        op,
        optional,
        refuse,
        require,
        rule,
        shape_function,
        value,
    )
    from passlens.core.rewrite.explain import Explanation
    from passlens.core.rewrite.outcome import Outcome, Verdict
    from passlens.core.verify.check import Check
    from passlens.viewer.export.writing import export
    from passlens.viewer.show import show

__all__ = [
    "UNKNOWN",
    "Accuracy",
    "Bisection",
    "Check",
    "Comparison",
    "Cure",
    "Debugger",
    "Delta",
    "Dialect",
    "Edit",
    "Explanation",
    "Fact",
    "GraphView",
    "Kind",
    "Layout",
    "Lineage",
    "Match",
    "NodeView",
    "Outcome",
    "PasslensError",
    "Shape",
    "Squeezed",
    "Status",
    "Step",
    "Undecided",
    "ValueView",
    "Verdict",
    "Walk",
    "accuracy",
    "as_text",
    "command_pass",
    "const",
    "diff",
    "either",
    "export",
    "fail",
    "graph_pass",
    "kernel",
    "known",
    "load",
    "model_pass",
    "no_match",
    "op",
    "optional",
    "record",
    "refuse",
    "require",
    "rule",
    "shape_function",
    "show",
    "snapshot",
    "value",
]

_HOMES = (
    "core.errors",
    "core.graph",
    "core.rewrite",
    "core.rewrite.outcome",
    "core.rewrite.explain",
    "core.inference.squeeze",
    "core.adapters.commands",
    "core.dialects.onnx.adapters.functions",
    "core.debugger",
    "core.debugger.bisecting",
    "core.debugger.comparing",
    "core.debugger.snapshots",
)
_OWN_HOMES = {
    "Accuracy": ("core.accuracy.accuracy",),
    "accuracy": ("core.accuracy.accuracy",),
    "Cure": ("core.accuracy.cure",),
    "record": ("core.record.recording",),
    "show": ("viewer.show",),
    "export": ("viewer.export.writing",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import on first use, so that the command does not wait for what it won't need."""
        if name in __all__:
            for home in _OWN_HOMES.get(name, _HOMES):
                if hasattr(module := import_module(f"passlens.{home}"), name):
                    return getattr(module, name)
        raise AttributeError(f"module 'passlens' has no attribute {name!r}")

    def __dir__():
        return __all__
