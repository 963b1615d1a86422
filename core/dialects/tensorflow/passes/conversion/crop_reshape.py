from passlens.core.graph import Shape
from passlens.core.rewrite import Edit, Match, known, op, require, rule


@rule(
    op("Reshape", op("Reshape", op("CropAndResize", role="crop"), role="first"), role="second"),
    phase="middle",
    after=["middle-finish"],
    formats=["tensorflow"],
    clean_up=True,
)
def crop_reshape(m: Match, edit: Edit) -> None:
    """Two reshapes that restore a crop's shape do nothing, so readers take the crop itself.

    Detectors split their crops by image and then merge them again. A reshape never moves an
    element, so only the last shape matters. Other readers of the first reshape keep it.

    It refuses unless the two shapes are proved to be equal. Two unknown sizes may differ.
    """
    crop = known(m.crop.output.shape, f"the shape of the crop {m.crop.name} is unknown")
    result = known(
        m.second.output.shape, f"the crop is {crop}, but the shape of the result is unknown"
    )
    shapes = f"the crop is {crop} but the result is {result}"
    require(len(crop) == len(result), f"{shapes}, which has another rank")
    pairs = [Shape(pair) for pair in zip(crop, result, strict=True)]
    unproved = [pair for pair in pairs if pair[0] != pair[1]]
    require(not any(pair.static for pair in unproved), shapes)
    # The element count is kept, so one size is settled by the others unless they can be zero.
    settled = sum(isinstance(a, int) and a == b and a > 0 for a, b in pairs) == len(pairs) - 1
    require(not unproved or settled, f"{shapes}, and the unknown sizes are not proved to be equal")
    edit.substitute(m.second, m.crop)
