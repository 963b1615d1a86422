"""Scaled dot-product attention as onnxscript's SDPA rule wants it, to be spoiled by a test."""

import onnx.parser

RULES = "from onnxscript.rewriter.ort_fusions.sdpa import sdpa_rules\n"
NODES = ("kt", "qs", "ks", "qk", "masked", "p", "nan", "safe", "y")
_TEXT = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2,4,6,8] q, float[2,4,6,8] k, float[2,4,6,8] v, float[2,1,6,6] mask) => (float[2,4,6,8] y)
<float s = {0.5946}, float zero = {0}> {
  kt = Transpose<perm=[0,1,3,2]>(k)
  qs = Mul(q, s)
  ks = Mul(kt, s)
  qk = MatMul(qs, ks)
  masked = Add(qk, mask)
  p = Softmax<axis=-1>(masked)
  nan = IsNaN(p)
  safe = Where(nan, zero, p)
  y = MatMul(safe, v)
}"""


def attention(old="", new=""):
    assert old in _TEXT
    return onnx.parser.parse_model(_TEXT.replace(old, new))
