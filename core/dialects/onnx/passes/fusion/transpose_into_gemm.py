from passlens.core.dialects.onnx.passes.fusable import leave_whole
from passlens.core.dialects.onnx.passes.fusable.arithmetic import in_scaled_product
from passlens.core.dialects.onnx.passes.fusion.checks import require_opset, require_unquantised
from passlens.core.dialects.onnx.passes.fusion.matmul_add import multiplies_matrices
from passlens.core.passes.fusion.checks import float_type
from passlens.core.rewrite import Edit, Match, either, op, rule

EXAMPLE = """
g (float[3,2] a, float[3,4] b, float[4] c) => (float[2,4] y) {
    turned = Transpose<perm = [1, 0]>(a)
    y = Gemm(turned, b, c)
}"""

_SWAP = op("Transpose", role="transpose", attrs={"perm": lambda perm: perm in (None, (1, 0))})


@rule(
    either(
        op("Gemm", _SWAP, role="product", either_order=True),
        op("MatMul", _SWAP, role="product", either_order=True, where=multiplies_matrices),
    ),
    formats=["onnx"],
    example=EXAMPLE,
)
def transpose_into_gemm(m: Match, edit: Edit) -> None:
    """Gemm can read either matrix transposed, so it needs no Transpose before it.

    A MatMul of two matrices becomes a Gemm for this, from opset 11. The Transpose stays for any
    other reader. It refuses integers and quantised operands.

    It leaves a MatMul that one number scales, since onnxruntime fuses all three nodes.
    """
    product = m.product
    float_type(product.output)
    require_unquantised(product)
    require_unquantised(m.transpose)
    if product.op == "MatMul":
        require_opset(m, 11, "a Gemm without a bias")
        if in_scaled_product(product):
            leave_whole(product, "a scaled product")
    inputs, attrs = product.inputs, product.attrs
    for port, flag in enumerate(("transA", "transB")):
        if inputs[port] == m.transpose.output:
            inputs[port] = m.transpose.input(0)
            attrs[flag] = int(not attrs.get(flag, 0))
    edit.replace(product, "Gemm", *inputs, **attrs)
