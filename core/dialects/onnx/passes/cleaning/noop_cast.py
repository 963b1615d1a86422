from passlens.core.dialects.onnx.passes.cleaning.bypassing import bypass
from passlens.core.rewrite import Edit, Match, no_match, op, require, rule


@rule(
    op("Cast", role="cast"),
    formats=["onnx"],
    example="g (float[4] x) => (float[4] y) { same = Cast<to = 1>(x) y = Relu(same) }",
)
def remove_noop_cast(m: Match, edit: Edit) -> None:
    """A Cast to the type that its input already has does nothing.

    It refuses a saturating Cast of float8_e5m2, which makes infinities finite.
    """
    cast = m.root
    before, after = cast.input().dtype, cast.output.dtype
    if before is None or after is None or before != after:
        no_match(f"{cast.name} is not known to keep the type")
    require(
        before.name != "float8_e5m2" or not cast.attr("saturate", 1),
        "it saturates, which makes infinities finite",
    )
    bypass(edit, cast, cast.input())
