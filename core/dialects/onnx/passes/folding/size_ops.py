"""The operations through which inference follows the values of sizes."""

SIZE_OPS = (
    "Add Cast Concat ConstantOfShape Div Equal Expand Flatten Gather Identity Mul Neg Not Range "  # noqa: SIM905
    "ReduceProd Reshape Shape Size Slice Sqrt Squeeze Sub Transpose Unsqueeze Where".split()
)
