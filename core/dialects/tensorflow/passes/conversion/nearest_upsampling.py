import numpy as np

from passlens.core.graph import Dialect, Shape
from passlens.core.rewrite import (
    Edit,
    Match,
    ValueView,
    known,
    no_match,
    op,
    require,
    rule,
    show,
    value,
)

_RANK = 6
_RESIZABLE_TYPES = "int8 uint8 int16 uint16 int32 int64 bfloat16 float16 float32 float64"
# TensorFlow finds each source pixel in float32. From a pixel's centre, that is exact up to here.
_EXACT_SIZE = 2**22

_SPREAD = op("Reshape", value("image"), role="spread")
_REPEAT = op("Mul", _SPREAD, value("ones"), role="repeat", either_order=True)


@rule(op("Reshape", _REPEAT, role="merge"), phase="front", formats=["tensorflow"])
def nearest_upsampling(m: Match, edit: Edit) -> None:
    """Reshaping to rank 6, multiplying by ones and reshaping back is one nearest Interpolate.

    The first reshape puts an axis of size 1 after the height and after the width. The ones stretch
    those two axes, which repeats each pixel, and the second reshape merges them in again.

    It refuses unless the multiplier is all ones and both shapes are proved to be the idiom's. The
    Interpolate samples at pixel centres: from the corners, rounding can pick the wrong pixel.
    """
    spread = m.spread.output.shape
    if spread is None or len(spread) != _RANK:
        no_match(f"{m.spread.name} gives {spread or 'an unknown shape'}, not a shape of rank 6")
    image = known(m.image.shape, f'the shape of the image "{m.image.name}" is unknown')
    require(len(image) == 4, f'the image "{m.image.name}" is {image}, not of rank 4')
    height = _height_axis(image, spread)
    axes = height, height + 1
    scales = _repeats(m.ones, spread, (height + 1, height + 3))
    factors = dict(zip(axes, scales, strict=True))
    upsampled = Shape(size * factors.get(axis, 1) for axis, size in enumerate(image))
    result = known(m.merge.output.shape, f"the shape that {m.merge.name} gives is unknown")
    require(
        result == upsampled,
        f"the last reshape gives {result}, not the upsampled image's shape {upsampled}",
    )
    require(
        all(0 < size < _EXACT_SIZE for size in upsampled[height:][:2] if isinstance(size, int)),
        f"TensorFlow cannot resize exactly to {upsampled}",
    )
    require(
        str(m.ones.dtype) in _RESIZABLE_TYPES.split(),
        f"TensorFlow cannot resize an image of type {m.ones.dtype}",
    )
    edit.replace(
        m.merge,
        "Interpolate",
        m.image,
        edit.constant(scales, np.float32, name=f"{m.merge.name}/scales"),
        edit.constant(axes, np.int64, name=f"{m.merge.name}/axes"),
        dialect=Dialect.OPENVINO,
        opset="opset11",
        mode="nearest",
        shape_calculation_mode="scales",
        coordinate_transformation_mode="tf_half_pixel_for_nn",
        nearest_mode="floor",
    )


def _height_axis(image: Shape, spread: Shape) -> int:
    """1 for the channels-last form of the idiom, and 2 for the channels-first one."""
    forms = {(*image[: at + 1], 1, image[at + 1], 1, *image[at + 2 :]): at for at in (2, 1)}
    return known(
        forms.get(spread),
        f"the first reshape gives {spread}, which is not proved to be the image's {image} "
        "with a 1 after its height and its width",
    )


def _repeats(ones: ValueView, spread: Shape, new_axes: tuple[int, int]) -> list[int]:
    """How many times the multiplier repeats each row and each column."""
    data = known(ones.fact.data, f'the multiplier "{ones.name}" is not a constant')
    shape = (1,) * (_RANK - len(data.shape)) + data.shape
    require(
        len(shape) == _RANK
        and all(axis in new_axes or size in (1, spread[axis]) for axis, size in enumerate(shape)),
        f"the multiplier's shape {show(data.shape)} stretches more than the new axes of {spread}",
    )
    require(np.all(data.array == 1), f'the multiplier "{ones.name}" is not all ones')
    return [shape[axis] for axis in new_axes]
