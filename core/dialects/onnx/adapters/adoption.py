"""Recognises other libraries' passes among a file's variables."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from passlens.core.dialects.onnx.adapters.functions import ir_pass


def adopt(variables: Mapping[str, object]) -> dict[str, object]:
    """The variables, with passes in place of onnxscript's rules and onnx-ir's passes."""
    things = dict(variables)
    # A file that holds a library's objects has imported it, so there is no need to do so here.
    if "onnxscript.rewriter" in sys.modules:
        from passlens.core.dialects.onnx.adapters.onnxscript.finding import holds_rules, passes_in

        rules = passes_in(variables)
        things = {k: rules.get(k, v) for k, v in things.items() if k in rules or not holds_rules(v)}
    if "onnx_ir" in sys.modules:
        from onnx_ir.passes import PassBase, Sequential

        found = {name: thing for name, thing in things.items() if isinstance(thing, PassBase)}
        # A pass runs once: by its first name, or as part of a sequence that holds it.
        seen = {
            id(p) for each in found.values() if isinstance(each, Sequential) for p in each.passes
        }
        for name, each in found.items():
            things[name] = ir_pass(name, each, enabled=id(each) not in seen)
            seen.add(id(each))
    return things
