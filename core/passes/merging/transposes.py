from typing import Any

from passlens.core.dialects.registry import GRAPH_FORMATS
from passlens.core.dialects.traits import Trait, definition, ops_of
from passlens.core.passes.cleaning.bypassing import bypass
from passlens.core.passes.cleaning.noop_transpose import permutation
from passlens.core.rewrite import Edit, Match, known, op, require, rule


@rule(
    op(Trait.TRANSPOSE, op(Trait.TRANSPOSE, role="first"), role="second"),
    formats=GRAPH_FORMATS,
    example="""g (float[2,3,4] x) => (float[3,4,2] y)
        { a = Transpose<perm = [1, 0, 2]>(x) y = Transpose<perm = [0, 2, 1]>(a) }""",
)
def merge_transposes(m: Match, edit: Edit) -> None:
    """Two Transposes in a row become one, or none if the second undoes the first.

    The first stays for any other readers. It refuses if the order of the axes is not known.
    """
    source = m.first.input()
    ops_of(m.first).check_merge(m.first)
    if definition(m.first).order.of(m.first) == () == definition(m.second).order.of(m.second):
        bypass(edit, m.second, source)  # each reverses the axes, however many there are
        return
    first = known(permutation(m.first), f"the order of the axes of {m.first.name} is not known")
    second = known(permutation(m.second), f"the order of the axes of {m.second.name} is not known")
    require(len(first) == len(second), "the two disagree about the number of axes")
    order = [first[axis] for axis in second]
    if order == sorted(order):
        bypass(edit, m.second, source)
    elif attr := definition(m.second).order.attr:
        attrs: dict[str, Any] = {attr: order}
        edit.replace(m.second, m.second.op, source, **attrs)
    else:
        edit.set_input(m.second, 0, source)
        edit.set_input(m.second, 1, edit.constant(order, m.second.input(1).dtype))
