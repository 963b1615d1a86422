"""Small models with seeded weights, and inputs for them."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def build(text, opset=17, **weights):
    """Each node is named after its result. A weight is an array, or the shape of a random one."""
    imports = f'["": {opset}, "com.microsoft": 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> {text}")
    rng = np.random.default_rng(0)
    for name, given in weights.items():
        if isinstance(given, tuple):
            given = (rng.standard_normal(given) / np.sqrt(max(given))).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(given), name))
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def normal(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def convnet():
    model = build(
        """g (float[n,4,8,8] x) => (float[n,16] y) {
            c1 = Conv<pads=[1,1,1,1]>(x, w1, b1)
            r1 = Relu(c1)
            pool = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r1)
            c2 = Conv(pool, w2)
            c3 = Conv(pool, w3, b3)
            gate = Sigmoid(c3)
            gated = Mul(c2, gate)
            joined = Concat<axis=1>(gated, pool)
            flat = Reshape(joined, shape)
            y = Gemm<transB=1>(flat, w4, b4)
        }""",
        w1=(8, 4, 3, 3),
        b1=(8,),
        w2=(8, 8, 1, 1),
        w3=(8, 8, 1, 1),
        b3=(8,),
        w4=(16, 256),
        b4=(16,),
        shape=np.array([-1, 256]),
    )
    return model, {"x": normal(4, 4, 8, 8)}


def residual():
    """Its norms fold into its Convs, and onnxruntime's optimiser splits its HardSwish in two."""
    rng = np.random.default_rng(3)
    norms = {f"{role}{at}": rng.uniform(0.5, 1.5, 16).astype("f") for role in "gv" for at in "12"}
    model = build(
        """g (float[n,3,8,8] x) => (float[n,32,1,1] y) {
            c1 = Conv<pads=[1,1,1,1]>(x, w1)
            n1 = BatchNormalization(c1, g1, shift, mean, v1)
            r1 = Relu(n1)
            c2 = Conv(r1, w2, b2)
            n2 = BatchNormalization(c2, g2, shift, mean, v2)
            sum = Add(n2, r1)
            swish = HardSwish(sum)
            c3 = Conv<strides=[2,2]>(swish, w3)
            y = GlobalAveragePool(c3)
        }""",
        opset=21,
        w1=(16, 3, 3, 3),
        w2=(16, 16, 1, 1),
        w3=(32, 16, 3, 3),
        **dict.fromkeys(("b2", "shift", "mean"), (16,)),
        **norms,
    )
    del model.opset_import[1]
    return model, {"x": normal(4, 3, 8, 8)}


def attention():
    model = build(
        """g (int64[n] ids, float[n] padding) => (float[n,64] y) {
            rows = Gather(table, ids)
            e = Tanh(rows)
            q = MatMul(e, wq)
            k = MatMul(e, wk)
            v = MatMul(e, wv)
            kt = Transpose(k)
            scores = MatMul(q, kt)
            mask = Mul(padding, lowest)
            masked = Add(scores, mask)
            p = Softmax(masked)
            mixed = MatMul(p, v)
            out = MatMul(mixed, wo)
            y = Add(out, bias)
        }""",
        table=normal(50, 64) / 2,
        lowest=np.float32(-3e38),
        bias=(64,),
        **dict.fromkeys(("wq", "wk", "wv", "wo"), (64, 64)),
    )
    return model, {"ids": np.arange(24) * 2, "padding": np.zeros(24, np.float32)}


def chain(names="abcd"):
    reads = dict(zip(names, ["x", *names], strict=False))
    body = "\n".join(f"{name} = MatMul({source}, w{name})" for name, source in reads.items())
    text = f"g (float[n,64] x) => (float[n,64] {names[-1]}) {{ {body} }}"
    return build(text, **{f"w{name}": (64, 64) for name in names}), {"x": normal(8, 64)}
