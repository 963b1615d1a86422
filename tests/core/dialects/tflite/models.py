"""Small models, made with LiteRT's own classes, and LiteRT's results for them."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as s
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpacked(content):
    return s.ModelT.InitFromPackedBuf(bytearray(content))


def quantised(scale, zero_point=0, axis=0):
    scale = np.atleast_1d(np.float32(scale))
    zero_point = np.full(len(scale), zero_point, np.int64)
    return s.QuantizationParametersT(scale=scale, zeroPoint=zero_point, quantizedDimension=axis)


class Model:
    """Tensors and ops go to the latest subgraph."""

    def __init__(self):
        self.model = s.ModelT(3, [], [], b"a test", [s.BufferT()])
        self.subgraph("main")

    def subgraph(self, name):
        self.graph = s.SubGraphT([], [], [], [], name)
        self.model.subgraphs.append(self.graph)

    def buffer(self, data=None):
        self.model.buffers.append(s.BufferT(data and np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, name, shape=(2, 3), kind="FLOAT32", data=None, **fields):
        kind = getattr(s.TensorType, kind)
        self.graph.tensors.append(s.TensorT(list(shape), kind, self.buffer(data), name, **fields))
        return len(self.graph.tensors) - 1

    def input(self, name, *type_, **fields):
        self.graph.inputs.append(self.tensor(name, *type_, **fields))
        return self.graph.inputs[-1]

    def constant(self, name, values, dtype="float32", **fields):
        array = np.array(values, dtype)
        return self.tensor(name, array.shape, dtype.upper(), array.tobytes(), **fields)

    def op(self, op, inputs, *outputs, options=None, **fields):
        number = getattr(s.BuiltinOperator, op, s.BuiltinOperator.CUSTOM)
        custom = op if number == s.BuiltinOperator.CUSTOM else None
        codes = self.model.operatorCodes
        keys = [(code.builtinCode, code.customCode) for code in codes]
        if (number, custom) not in keys:
            codes.append(s.OperatorCodeT(min(number, 127), custom, 1, number))
            keys.append((number, custom))
        if options is not None:
            kind = type(options).__name__[:-1]
            union = "" if hasattr(s.BuiltinOptions, kind) else "2"
            fields[f"builtinOptions{union}"] = options
            fields[f"builtinOptions{union}Type"] = getattr(
                getattr(s, f"BuiltinOptions{union}"), kind
            )
        at = keys.index((number, custom))
        self.graph.operators.append(s.OperatorT(at, list(inputs), list(outputs), **fields))
        return outputs[0] if outputs else None

    def give(self, key=None, /, **outputs):
        self.graph.outputs += outputs.values()
        if key:
            names = {self.graph.tensors[at].name.removesuffix(":0"): at for at in self.graph.inputs}
            sides = ([s.TensorMapT(*each) for each in side.items()] for side in (names, outputs))
            signature = s.SignatureDefT(*sides, key, len(self.model.subgraphs) - 1)
            self.model.signatureDefs = [*(self.model.signatureDefs or ()), signature]
        return self

    def bytes(self):
        return packed(self.model)


def relus():
    m = Model()
    a = m.op("RELU", [m.input("x:0")], m.tensor("a"))
    return m.give("serving_default", y=m.op("RELU", [a], m.tensor("b"))).bytes()


def with_state():
    """A variable starts at 1, is read, gains x, and read again. Two steps do nothing."""
    m = Model()

    def handle():
        options = s.VarHandleOptionsT("", "v")
        return m.op("VAR_HANDLE", [], m.tensor("v", (), "RESOURCE"), options=options)

    x = m.input("x:0")
    m.op("CALL_ONCE", [], options=s.CallOnceOptionsT(1))
    v = handle()
    first = m.op("READ_VARIABLE", [v], m.tensor("first"))
    same = m.op("MUL", [first, m.constant("one", 1)], m.tensor("same"))
    m.op("ASSIGN_VARIABLE", [v, m.op("ADD", [same, x], m.tensor("sum"))])
    second = m.op("READ_VARIABLE", [v], m.tensor("second"))
    kept = m.op("DIV", [second, m.constant("unit", 1)], m.tensor("kept"))
    m.op("ASSIGN_VARIABLE", [v, m.op("NEG", [kept], m.tensor("negated"))])
    m.give("serving_default", y=m.op("MUL", [first, kept], m.tensor("product")))
    m.subgraph("init")
    m.op("ASSIGN_VARIABLE", [handle(), m.constant("start", np.ones((2, 3)))])
    return m.bytes()


def with_a_loop():
    """It squares x three times. The body, and a second signature, each multiply by 1."""
    m = Model()
    inputs = [m.constant("zero", 0, "int32"), m.input("x:0")]
    results = m.tensor("count", (), "INT32"), m.tensor("power")
    m.op("WHILE", inputs, *results, options=s.WhileOptionsT(1, 2))
    m.give("serving_default", y=results[1])
    m.subgraph("cond")
    i, _ = m.input("i", (), "INT32"), m.input("v")
    m.give(go=m.op("LESS", [i, m.constant("three", 3, "int32")], m.tensor("go", (), "BOOL")))
    m.subgraph("body")
    i, v = m.input("i", (), "INT32"), m.input("v")
    step = m.op("ADD", [i, m.constant("step", 1, "int32")], m.tensor("next", (), "INT32"))
    same = m.op("MUL", [v, m.constant("one", 1)], m.tensor("same"))
    m.give(i=step, v=m.op("SQUARE", [same], m.tensor("squared")))
    m.subgraph("other")
    same = m.op("MUL", [m.input("z:0"), m.constant("one", 1)], m.tensor("same"))
    return m.give("other", r=m.op("NEG", [same], m.tensor("negated"))).bytes()


def dense(scales=None):
    """Two layers. `scales` are those of the input, the hidden tensor and the result."""
    m, rng = Model(), np.random.default_rng(0)
    value = m.input("x:0", (1, 8))
    if scales:
        stored = m.tensor("q", (1, 8), "INT8", quantization=quantised(scales[0]))
        value = m.op("QUANTIZE", [value], stored)
    for at, name in enumerate(("hidden", "logits")):
        weights = rng.uniform(-0.5, 0.5, (8, 8))
        if scales:
            steps = np.abs(weights).max(axis=1) / 127
            whole = np.rint(weights / steps[:, None])
            w = m.constant(f"w{at}", whole, "int8", quantization=quantised(steps))
            out = m.tensor(f"renamed{at}", (1, 8), "INT8", quantization=quantised(scales[at + 1]))
        else:
            w, out = m.constant(f"w{at}", weights), m.tensor(name, (1, 8))
        value = m.op("FULLY_CONNECTED", [value, w, -1], out, options=s.FullyConnectedOptionsT())
    if scales:
        value = m.op("DEQUANTIZE", [value], m.tensor("real", (1, 8)))
    return m.give("serving_default", y=value).bytes()


def assorted():
    """One of each thing that a file can hold. It need not run."""
    m = Model()
    x = m.input("x:0", (1, 4), shapeSignature=[-1, 4], hasRank=True)
    rows = s.DimensionMetadataT(0, 4)
    segments, indices = s.Uint8VectorT([0, 1, 1, 1, 2]), s.Int32VectorT([0, 3])
    columns = s.DimensionMetadataT(1, 0, 3, segments, 1, indices)
    sparsity = s.SparsityParametersT([0, 1], None, [rows, columns])
    sparse = m.tensor("sparse", (4, 4), data=np.float32([1, 2]).tobytes(), sparsity=sparsity)
    w = m.op("DENSIFY", [sparse], m.tensor("dense", (4, 4)))
    options = s.FullyConnectedOptionsT(fusedActivationFunction=3)
    y = m.op("FULLY_CONNECTED", [x, w, -1], m.tensor("fc", (1, 4)), options=options)
    blocks = s.BlockwiseQuantizationT(m.constant("scales", [[1], [2]], "float16"), -1, 2)
    blocks = s.QuantizationParametersT(detailsType=2, details=blocks)
    narrow = m.tensor("narrow", (2, 2), "INT4", b"\x2f\x87", quantization=blocks)
    channels = m.constant("channels", [[1, 2], [3, 4]], "int8", quantization=quantised([0.5, 2]))
    twin = m.tensor("twin", (4,), "INT8")
    m.graph.tensors[twin].buffer = m.graph.tensors[channels].buffer
    words = m.tensor("words", (2,), "STRING", np.int32([2, 16, 17, 19]).tobytes() + b"abc")
    state = m.tensor(b"state\xff", (1, 4), isVariable=True)
    settings = list(flexbuffers.Dumps({"rate": 0.5, "mode": "fast", "taps": 3}))
    y = m.op(
        "Filter",
        [y, narrow, channels, twin, words, state],
        m.tensor("filtered", (1, 4)),
        m.tensor(None, (0,)),
        customOptions=settings,
        intermediates=[m.tensor("inner", (), quantization=quantised(0.25))],
        mutatingVariableInputs=[False] * 5 + [True],
    )
    y = m.op("FlexErf", [y], m.tensor("erf", (1, 4)), customOptions=[1, 2, 3])
    options = s.StableHLOCompositeOptionsT("own.negate", 1, list(flexbuffers.Dumps({})))
    y = m.op("STABLEHLO_COMPOSITE", [y], m.tensor("composed", (1, 4)), options=options)
    flag = m.input("flag:0", (1,), "BOOL")
    y = m.op("IF", [flag, y], m.tensor("chosen", (1, 4)), options=s.IfOptionsT(1, 1))
    y = m.op("MUL", [y, m.constant("one", 1)], m.tensor("same", (1, 4)))
    m.tensor("unused")
    m.give("serving_default", y=m.op("ABS", [y], m.tensor("result", (1, 4))), echo=x)
    m.subgraph("main")
    m.give(y=m.op("NEG", [m.input("a", (1, 4))], m.tensor("b", (1, 4))))
    names = (b"min_runtime_version", b"OfflineMemoryAllocation")
    m.model.metadata = [s.MetadataT(name, m.buffer(b"1.5.0")) for name in names]
    return m.bytes()


def with_a_field_changed(content, rng, numbers):
    """The file still parses, so the damage reaches the reader and the passes."""
    model = unpacked(content)
    tables, fields = [model], []
    for table in tables:
        for name, held in vars(table).items():
            items = held if isinstance(held, list) else [held]
            tables += [item for item in items if hasattr(item, "Pack")]
            fields += [(table, name)] if held is not None and not name.endswith("Type") else []
    table, name = rng.choice(fields)
    held, number = getattr(table, name), rng.choice(numbers)
    if isinstance(held, np.ndarray) and held.size and rng.random() < 0.8:
        held = held.copy()
        held[rng.randrange(held.size)] = np.int64(number).astype(held.dtype)
    else:
        held = number if isinstance(held, int) else None
    setattr(table, name, held)
    try:
        return packed(model)
    except TypeError:  # it does not fit the field
        return content


def run(path, key="serving_default", **feeds):
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    return interpreter.get_signature_runner(key)(**feeds)
