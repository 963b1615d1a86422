"""Finds onnxscript's rules, in a user's file or in onnxscript itself, and names them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from onnxscript import rewriter
from onnxscript.rewriter import RewritePass, RewriteRule, RewriteRuleSet
from onnxscript.rewriter.rules import common

from passlens.core.dialects.onnx.adapters.onnxscript.rules import (
    ScriptRule,
    origin_of,
    replacement_of,
)


def passes_in(variables: Mapping[str, object]) -> dict[str, ScriptRule]:
    """The pass for each variable that holds rules.

    A rule that is also part of a set is off, so that the set runs as it does in onnxscript.
    """
    groups: dict[frozenset[object], tuple[str, list[RewriteRule]]] = {}
    for variable, thing in variables.items():
        if rules := _rules_in(thing):
            origins = frozenset(map(origin_of, rules))
            first, known = groups.get(origins, (variable, []))
            groups[origins] = first, max(known, rules, key=len)  # commuted forms make it longer
    in_sets = {origin for origins in groups if len(origins) > 1 for origin in origins}
    own_names = Counter(rules[0].name for key, (_, rules) in groups.items() if len(key) == 1)
    found = {}
    for origins, (variable, rules) in groups.items():
        is_single, own = len(origins) == 1, rules[0].name
        name = own if is_single and own and own_names[own] == 1 else variable
        found[variable] = ScriptRule.of(name, rules, enabled=not (is_single and origins <= in_sets))
    return found


def holds_rules(thing: object) -> bool:
    return bool(_rules_in(thing))


def built_in(prefix: str) -> list[ScriptRule]:
    """The rules of onnxscript's optimiser, in its order."""
    exported = {
        origin_of(r): name for name, r in vars(common).items() if isinstance(r, RewriteRule)
    }
    groups: dict[object, list[RewriteRule]] = {}
    for rule in rewriter._DEFAULT_REWRITE_RULES:
        groups.setdefault(origin_of(rule), []).append(rule)
    seen: Counter[str] = Counter()
    found = []
    for origin, rules in groups.items():
        name = exported.get(origin) or rules[0].name or replacement_of(rules[0]).__name__
        name = name.strip("_").removesuffix("_rule").replace("_", "-")
        seen[name] += 1
        suffix = f"-{seen[name]}" if seen[name] > 1 else ""
        found.append(ScriptRule.of(f"{prefix}{name}{suffix}", rules, enabled=False, built_in=True))
    return found


def _rules_in(thing: object) -> list[RewriteRule]:
    if isinstance(thing, RewriteRule):
        return [thing]
    if isinstance(thing, RewritePass):
        return list(thing.rules.rules)
    if isinstance(thing, RewriteRuleSet):
        return list(thing.rules)
    if isinstance(thing, list | tuple) and all(isinstance(each, RewriteRule) for each in thing):
        return list(thing)
    return []
