import numpy as np

from passlens.core.graph import Dialect
from passlens.core.rewrite import Edit, Match, NodeView, known, op, require, rule


@rule(
    op(["ResizeNearestNeighbor", "ResizeBilinear"], role="resize"),
    phase="front",
    formats=["tensorflow"],
)
def normalize_interpolate(m: Match, edit: Edit) -> None:
    """A TensorFlow resize becomes an Interpolate, which names the axes that it works on: [1,2].

    TensorFlow can only resize channels-last images. Once the axes are explicit, another rule can
    change them. align_corners and half_pixel_centers become the matching sampling modes.

    ResizeBilinear gives float32 whatever it reads, so any other input is cast first.
    """
    resize: NodeView = m.resize
    image, nearest = resize.input(0), resize.op == "ResizeNearestNeighbor"
    corners, centres = resize.attr("align_corners"), resize.attr("half_pixel_centers")
    require(
        not (corners and centres),
        "align_corners and half_pixel_centers are both set, which TensorFlow does not allow",
    )
    dtype = known(resize.attr("T", image.dtype), f'the type of "{image.name}" is unknown')
    if not nearest and dtype != np.float32:
        image = edit.add("Cast", image, SrcT=dtype, DstT=np.dtype(np.float32)).output
    half_pixel = "tf_half_pixel_for_nn" if nearest else "half_pixel"
    edit.replace(
        resize,
        "Interpolate",
        image,
        resize.input(1),
        edit.constant([1, 2], np.int64, name=f"{resize.name}/axes"),
        dialect=Dialect.OPENVINO,
        opset="opset11",
        mode="nearest" if nearest else "linear_onnx",
        shape_calculation_mode="sizes",
        coordinate_transformation_mode=(
            "align_corners" if corners else half_pixel if centres else "asymmetric"
        ),
        nearest_mode="round_prefer_ceil" if corners else "floor",
    )
