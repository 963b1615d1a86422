from passlens.core.rewrite import Edit, Match, fail, no_match, op, rule


@rule(op("*"), phase="infer")
def infer(m: Match, edit: Edit) -> None:
    """Works out each tensor's type, shape and constant value, and stops at a node that cannot run.

    It changes nothing. Any rule may ask for a shape earlier; this is where errors are reported.
    """
    if error := m.root.inferred.error:
        fail(f"{m.root.name}: {error}")
    no_match(f"inference finds nothing wrong with {m.root.name}")
