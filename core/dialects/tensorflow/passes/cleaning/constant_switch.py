from __future__ import annotations

from passlens.core.dialects.tensorflow.passes.waiting import origin, signal, stand_in
from passlens.core.dialects.traits import ops_of
from passlens.core.passes.cleaning.bypassing import is_plain_constant
from passlens.core.rewrite import (
    Edit,
    Match,
    NodeView,
    ValueView,
    const,
    no_match,
    op,
    require,
    rule,
)


@rule(op("Switch", None, const(role="condition"), role="switch"), formats=["tensorflow"])
def remove_constant_switch(m: Match, edit: Edit) -> None:
    """The Switches on a constant condition go, with the branch never taken and its Merges.

    The readers of each Merge take the result of the branch that is left. A part of the other
    branch that is an output stays, with its Switch. It refuses if the condition or a Switch waits
    on a control edge, and if something reads which input a Merge chose.
    """
    condition, values = origin(m.condition), m.condition.const
    require(values.size == 1, f"its condition holds {values.size} values, not one")
    switches = _switches_on(condition) if is_plain_constant(condition.producer) else []
    require(m.root in switches, "it or its condition waits on a control edge, or is still computed")
    if m.root != switches[0]:
        no_match(f"{switches[0].name} stands for all the Switches on this condition")
    taken = int(values.all())
    replaced: dict[ValueView, ValueView] = {}
    for switch in switches:
        require(len(switch.outputs) == 2, f"{switch.name} has not two results")
        ops_of(switch).check_merge(switch)
        replaced[switch.outputs[taken]] = switch.input()
    dead, merges = _never_computed([switch.outputs[1 - taken] for switch in switches])
    for merge in merges:
        left = [value for value in merge.inputs if value and value not in dead]
        if len(left) == 1:
            require(not merge.control_inputs, f"{merge.name} waits on a control edge")
            for index in merge.outputs[1:]:
                require(not index.other_reader(), f'"{index.name}" says which input was chosen')
            replaced[merge.output] = left[0]
    in_use = [old for old in replaced if old.other_reader() or old.producer.control_outputs]
    if not in_use:
        no_match("nothing reads the branch that is taken")
    for number, old in enumerate(in_use, start=1):
        if old.producer != m.root:
            m.bind(f"{old.producer.op.lower()}_{number}", old.producer)
        new = replaced[old]
        while new in replaced:
            new = replaced[new]
        edit.replace_uses(old, new)
        stand_in(edit, old.producer, new)


def _switches_on(condition: ValueView) -> list[NodeView]:
    copies, switches = [condition], list[NodeView]()
    for copy in copies:
        for reader in dict.fromkeys(copy.readers):
            if reader.control_inputs:
                continue
            if reader.op == "Identity":
                copies.append(reader.output)
            elif reader.op == "Switch" and reader.optional_input(1) == copy:
                switches.append(reader)
    return switches


def _never_computed(untaken: list[ValueView]) -> tuple[set[ValueView], list[NodeView]]:
    """The tensors that these lead to, and the Merges at which that ends."""
    dead, queue, merges = set(untaken), list(untaken), dict[NodeView, None]()
    for value in queue:
        by_control = value == signal(value.producer)
        for node in value.producer.control_outputs if by_control else value.readers:
            if node.op in ("Merge", "RefMerge"):
                entries = (v for v in node.inputs if v and not v.producer.record.closes_loop)
                if not dead.issuperset(entries):
                    merges[node] = None
                    continue
            fresh = [each for each in (*node.outputs, signal(node)) if each not in dead]
            dead.update(fresh)
            queue += fresh
    return dead, [node for node in merges if node.op == "Merge" and signal(node) not in dead]
