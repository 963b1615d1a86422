from passlens.core.rewrite import Edit, Match, NodeView, ValueView, no_match, op, refuse, rule


@rule(
    op("Concat", role="outer"),
    formats=["onnx"],
    example="""g (float[2] a, float[2] b, float[2] c) => (float[6] y)
        { ab = Concat<axis = 0>(a, b) y = Concat<axis = 0>(ab, c) }""",
)
def merge_concats(m: Match, edit: Edit) -> None:
    """Concats that feed a Concat along the same axis hand their inputs straight to it.

    A whole nest goes in one step. It refuses an inner Concat whose result is used again.
    """
    outer = m.root
    nested = [part.producer for part in _parts(outer) if _continues(part.producer, outer)]
    if not nested:
        no_match(f"no input of {outer.name} is a Concat along the same axis")
    reader = outer.output.other_reader()
    if reader is not None and _dissolves(outer, reader):
        no_match(f"{outer.name} is itself merged into {reader.name}")
    inner = next((node for node in nested if _dissolves(node, outer)), None)
    if inner is None:
        refuse(f"the result of {nested[0].name} is used again, so merging would save nothing")
    m.bind("inner", inner)
    parts, waiting = [], [(part, outer) for part in reversed(_parts(outer))]
    while waiting:
        part, parent = waiting.pop()
        if _dissolves(part.producer, parent):
            waiting += [(each, part.producer) for each in reversed(_parts(part.producer))]
        else:
            parts.append(part)
    edit.replace(outer, "Concat", *parts, axis=outer.attr("axis", 1))


def _parts(concat: NodeView) -> list[ValueView]:
    return [part for part in concat.inputs if part]


def _continues(inner: NodeView, outer: NodeView) -> bool:
    if inner.op != "Concat" or outer.op != "Concat" or inner.scope != outer.scope:
        return False
    apart = abs(inner.attr("axis", 1) - outer.attr("axis", 1))
    return apart in (0, outer.output.rank)


def _dissolves(inner: NodeView, outer: NodeView) -> bool:
    result = inner.output
    return _continues(inner, outer) and not result.other_reader(outer) and len(result.readers) == 1
