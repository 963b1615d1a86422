from passlens.core.dialects.tensorflow.variables import VARIABLES
from passlens.core.rewrite import Edit, Match, no_match, op, rule
from passlens.core.rewrite.tracking import readers_key


@rule(op(VARIABLES, role="variable"), phase="front", formats=["tensorflow"])
def freeze_variables(m: Match, edit: Edit) -> None:
    """A SavedModel's variable becomes a constant with its stored value.

    Its reads go. The loops, branches and calls that took its handle take the value instead, and
    variables that share a function's input are frozen together. It refuses a variable that the
    signature writes to, or whose handle goes to an op that may do more than read it.
    """
    from passlens.core.dialects.tensorflow.variables.freezing import freeze
    from passlens.core.dialects.tensorflow.variables.handles import Handles, stored_value

    space, seen = m.root._space, set[int]()
    if stored_value(space.graph, m.root.record) is None:
        no_match(f"{m.root.name} has no stored value")
    try:
        handles = Handles(space.graph, space.facts.calls, m.root.record, seen)
    finally:
        space.tracker.reads.update(seen, map(readers_key, seen))
    freeze(edit._draft, handles)
