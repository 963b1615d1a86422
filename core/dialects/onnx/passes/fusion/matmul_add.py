from passlens.core.dialects.onnx.passes.fusion.checks import require_opset, require_unquantised
from passlens.core.passes.downstream import require_rounding_is_harmless
from passlens.core.passes.fusion.checks import float_type, require_private
from passlens.core.rewrite import Edit, Match, NodeView, known, op, require, rule, value

EXAMPLE = """
g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] bias = {5, 6}> {
    product = MatMul(x, w)
    y = Add(product, bias)
}"""


def multiplies_matrices(node: NodeView) -> bool:
    """Whether the node is a product of two matrices and no more."""
    return [tensor and tensor.rank for tensor in node.inputs if tensor] == [2, 2]


@rule(
    op(
        "Add",
        op(["MatMul", "Gemm"], role="product", where=multiplies_matrices),
        value("bias"),
        role="add",
        either_order=True,
    ),
    formats=["onnx"],
    example=EXAMPLE,
)
def matmul_add_to_gemm(m: Match, edit: Edit) -> None:
    """A product of two matrices and the Add after it are one Gemm.

    It refuses if the added tensor may enlarge the product, if anything else reads the product, and
    for integers and quantised operands.
    """
    product, bias = m.product, m.bias
    require_opset(m, 7)
    float_type(product.output)
    require_unquantised(product)
    require_private(m.add, product)
    require_rounding_is_harmless(m.root.output)
    require(bias != product.output, "the product is added to itself")
    full = known(product.output.shape, "the shape of the product is not known")
    shape = known(bias.shape, f'the shape of "{bias.name}" is not known')
    pairs = zip(reversed(shape), reversed(full), strict=False)
    require(
        len(shape) <= 2 and all(size in (1, wanted) for size, wanted in pairs),
        f'"{bias.name}" is {shape}, which may enlarge the product, {full}',
    )
    attrs = {**product.attrs, "beta": None}
    edit.replace(m.add, "Gemm", product.input(0), product.input(1), bias, **attrs)
