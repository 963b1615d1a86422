from passlens.core.dialects.traits import Trait
from passlens.core.passes.cleaning.bypassing import data_of, remove_noop
from passlens.core.rewrite import Edit, Match, no_match, op, rule


@rule(
    op(Trait.CAST, role="cast"),
    example="g (float[4] x) => (float[4] y) { same = Cast<to = 1>(x) y = Relu(same) }",
)
def remove_noop_cast(m: Match, edit: Edit) -> None:
    """A Cast to the type that its input already has does nothing.

    It refuses a saturating Cast of float8_e5m2, which makes infinities finite.
    """
    cast, source = m.root, data_of(m.root)
    before, after = source.dtype, cast.output.dtype
    if before is None or after is None or before != after:
        no_match(f"{cast.name} is not known to keep the type")
    remove_noop(edit, cast, source)
