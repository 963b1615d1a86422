"""A model with something for most rules to match, and rules that between them use everything."""

ASSORTED = """<ir_version: 8, opset_import: ["" : 17]>
g (float[2,4] x, float[2,4] y, float[N,1,4,4] image, float16[3] half)
  => (float[2,4] z, float[2,4] w, float[N,1,4,4] f, float16[3] h, float[2,2] top, int64[2,2] at)
<float one = {1.0}, float four = {4.0}, float[4] c = {1.0, 2.0, 0.0, 4.0}, int64[1] k = {2},
 float[1,1,1,1] kernel = {2.0}, float[1] bias = {0.5}> {
    size = Abs(y)
    root = Sqrt(size)
    d = Div(x, root)
    m = Mul(one, d)
    q = Div(m, four)
    zeroed = Mul(q, c)
    r = Relu(zeroed)
    t = Transpose(r)
    u = Transpose<perm=[1,0]>(t)
    z = Softmax(u)
    gate = Sigmoid(u)
    swish = Mul(gate, u)
    capped = Clip(swish, , four)
    w = Softmax<axis=0>(capped)
    plain = Conv(image, kernel)
    padded = Conv<pads=[1,1,0,0], strides=[1,1]>(plain, kernel, bias)
    pooled = MaxPool<kernel_shape=[2,2]>(padded)
    f = Neg(pooled)
    wide = Cast<to=1>(half)
    narrow = Cast<to=10>(wide)
    h = Relu(narrow)
    top, at = TopK(x, k)
}"""

# Each keeps the results, and takes this many steps.
SOUND = {
    "Div(x, Sqrt(y)) => Mul(x, Reciprocal(Sqrt(y)))": 1,
    "Mul(x, 1) => x": 1,
    "Softmax(x, axis=a) => Exp(LogSoftmax(x, axis=a)) if rank(x) == 2 and type(x) == float32": 2,
    "Div(x, c) => Mul(x, 1 / c) if const(c) and c != 0": 1,
    "Transpose(Transpose(x, perm=p), perm=q) => Transpose(x, perm=p[q])": 1,
    "Transpose(Transpose(x, perm=p), perm=p) => x if len(p) == 2": 1,
    "Relu(x) => Max(x, 0)": 2,
    "Relu(x) => Clip(x, 0, none) if type(x) in [float32, float64]": 1,
    "Relu(x) => Reshape(Max(Reshape(x, [-1]), 0), shape(x))": 2,
    "Relu(x) => Where(Less(x, 0), 0, x)": 2,
    "Clip(x, none, top) => Min(x, top)": 1,
    "Mul(x, Sigmoid(x) as s) => Div(x, Add(1, Exp(Neg(x)))) if readers(s) == 1": 1,
    "Neg(x) => Mul(x, -1) if shape(x)[1] == 1 and 1 < shape(x)[2] * 2 <= 8": 1,
    "Conv(x, w, b) => Add(Conv(x, w), b) if shape(b) == [1]": 1,
    "Conv(x, w, ...) => Conv(x, w, ..., group=1, dilations=[1, 1])": 0,
    "Conv(x, w, strides=[1, 1], pads=[0, 0, 0, 0]) => Mul(x, max(w))": 1,
    "Cast(Cast(x, to=float32), to=t) => x if type(x) == t": 1,
    "TopK(x, k, sorted=1, axis=-1) => TopK(x, k, axis=rank(x) - 1)": 1,
    "TopK(x, k)[1] => TopK(Neg(x), k, largest=0)[1] if not const(x) and rank(x) == 3": 0,
    'lambda: Abs(class) => "Max"(class, Neg(class))  # names that Python keeps': 1,
}
