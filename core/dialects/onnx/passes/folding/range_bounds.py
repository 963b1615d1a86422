from passlens.core.rewrite import Edit, Match, const, no_match, op, require, rule


@rule(
    op("Range", const(role="start"), const(role="limit"), const(role="delta"), role="range"),
    formats=["onnx"],
    example="""g () => (int64[9000] y) <int64 start = {0}, int64[1] end = {9000}, int64 step = {1}>
        { y = Range(start, end, step) }""",
)
def scalar_range_bounds(m: Match, edit: Edit) -> None:
    """A Range's constant bounds become scalars where they are lists of one number.

    Runtimes take such a list while it is computed, but reject the model once other rewrites have
    made it a constant. It refuses longer lists.
    """
    bounds = m.start, m.limit, m.delta
    if not any(bound.rank for bound in bounds):
        no_match(f"the bounds of {m.root.name} are scalars")
    for port, bound in enumerate(bounds):
        require(bound.fact.data.size == 1, f'"{bound.name}" is not a single number')
        if bound.rank:
            edit.set_input(m.root, port, edit.constant(bound.const.reshape(())))
