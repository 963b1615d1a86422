"""Types of torch calls: those that the model states, and rules for the nodes that state none.

A rule also corrects a stated shape that it contradicts. Inside a body the rules give only hints,
since autocast changes types there.
"""

from __future__ import annotations

from passlens.core.dialects.torch.behaviour import SPELLINGS
from passlens.core.dialects.torch.inference import arithmetic, layers, shapes
from passlens.core.dialects.torch.inference.arguments import Arguments, NotKnownError
from passlens.core.dialects.torch.targets import LAYER
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact
from passlens.core.inference.call import Call, InferenceError, Inferred

_IN_PLACE = ("add", "sub", "mul", "div", "relu", "clamp", "hardtanh", "silu", "masked_fill", "copy")
_CONVERSIONS = ("to", "_to_copy", "float", "double", "half")
_RULES = {
    op: rule
    for table in (arithmetic.RULES, shapes.RULES, layers.RULES)
    for ops, rule in table.items()
    for op in ops.split()
}


def infer(call: Call) -> Inferred:
    """What is stated stands, unless a rule shows that it is of the graph before a rewrite.

    In a body the rules give only hints, since autocast changes the types there.
    """
    node = call.node
    stated = tuple(output.stated or NOTHING_KNOWN for output in node.outputs)
    if len(stated) != 1 or (node.scope is not None and stated[0].shape is not None):
        return Inferred(stated)
    try:
        found = _merged(stated[0], _by_rule(call), node.op in _CONVERSIONS)
    except InferenceError:
        if stated[0].shape is None:
            raise
        found = stated[0]
    return Inferred((found,), proved=None if node.scope is None else stated)


def _by_rule(call: Call) -> Fact:
    node = call.node
    rule = _RULES.get(node.op) if node.domain in (*SPELLINGS, LAYER) else None
    if node.op.endswith("_") and node.op[:-1] in _IN_PLACE:
        rule = _RULES["clone"] if node.domain in SPELLINGS else None
    try:
        return rule(Arguments(call)) if rule else NOTHING_KNOWN
    except NotKnownError:
        return NOTHING_KNOWN


def _is_float(fact: Fact) -> bool:
    return fact.dtype is not None and fact.dtype.kind not in "biuc"


def _merged(stated: Fact, found: Fact, converts: bool) -> Fact:
    if stated.container:
        return stated
    dtype = stated.dtype if found.dtype is None else found.dtype
    if not converts and _is_float(stated) and _is_float(found):
        dtype = stated.dtype  # autocast may have chosen it
    if stated.shape is None or Fact(shape=stated.shape).contradicts(found):
        return Fact(dtype, found.shape, found.data, found.symbolic)
    if found.elements and not stated.symbolic and UNKNOWN not in found.elements:
        return found
    return Fact(dtype, stated.shape, symbolic=stated.symbolic)
