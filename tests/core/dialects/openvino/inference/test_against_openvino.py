"""The shapes that are worked out for IR, against those of OpenVINO itself."""

import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np

from passlens.core.debugger import internals
from passlens.core.dialects.openvino.inference import ELEMENTWISE, SHAPES
from passlens.core.graph.dims import evaluate, symbol
from tests.sketch import ir_sketch

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceiling Cos Cosh Erf Exp Floor HSigmoid HSwish Log
    Mish Negative Relu Sigmoid Sign Sin Sinh SoftPlus SoftSign Sqrt Swish Tan Tanh"""
WITH_ATTRIBUTES = {
    "Clamp": {"min": 0.0, "max": 1.0},
    "Convert": {"destination_type": "f16"},
    "Elu": {"alpha": 1.0},
    "Gelu": {"approximation_mode": "ERF"},
    "LogSoftmax": {"axis": 0},
    "Round": {"mode": "half_to_even"},
    "Softmax": {"axis": 0},
}
BINARY = "Add Divide FloorMod Maximum Minimum Mod Multiply Power SquaredDifference Subtract"
SPELT_IN_FILES = {"PRelu": "PReLU", "Relu": "ReLU", "Softmax": "SoftMax"}


def tensor(shape, dtype="float32"):
    return {"shape": shape, "dtype": dtype}


def constant(values, dtype="int64"):
    return {"values": values, "dtype": dtype}


def same_shapes(rng):
    shape = rng.choices([1, 2, 3, 4], k=rng.randint(2, 4))
    x, channels, number = tensor(shape), tensor(shape[1:2]), constant(0.5, "float32")
    for op in [*UNARY.split(), *WITH_ATTRIBUTES]:
        yield op, "opset13", [x], WITH_ATTRIBUTES.get(op, {})
    for op in BINARY.split():
        a, b = ([rng.choice([1, n]) for n in shape[rng.randint(0, 2) :]] for _ in range(2))
        yield op, "opset13", [tensor(a), tensor(b)], {"auto_broadcast": "numpy"}
        yield op, "opset13", [x, x], {"auto_broadcast": "none"}
    axes = constant([1])
    yield "Identity", "opset16", [x], {}
    yield "LogicalNot", "opset13", [tensor(shape, "bool")], {}
    yield "BatchNormInference", "opset13", [x, *[channels] * 4], {"epsilon": 0.1}
    yield "CumSum", "opset13", [x, constant(0)], {}
    yield (
        "GroupNormalization",
        "opset13",
        [x, channels, channels],
        {"num_groups": 1, "epsilon": 0.1},
    )
    yield "HardSigmoid", "opset13", [x, number, number], {}
    yield "Selu", "opset13", [x, number, number], {}
    yield "LRN", "opset13", [x, axes], {"alpha": 1.0, "beta": 1.0, "bias": 1.0, "size": 1}
    normalise = {"eps": 0.1, "normalize_variance": True, "eps_mode": "inside_sqrt"}
    yield "MVN", "opset13", [x, axes], normalise
    yield "NormalizeL2", "opset13", [x, axes], {"eps": 0.1, "eps_mode": "add"}
    yield "PRelu", "opset13", [x, channels], {}


def windows(rng):
    x = tensor([rng.randint(1, 3), 2, rng.randint(3, 6)])
    attrs = {"strides": [rng.randint(1, 2)], "pads_begin": [0], "pads_end": [rng.randint(0, 1)]}
    for op in ("Convolution", "ConvolutionBackpropData", "GroupConvolution"):
        weights = tensor([2, 1, 1, 2] if op == "GroupConvolution" else [2, 2, 2])
        yield op, "opset1", [x, weights], {"dilations": [1], **attrs}
    yield "MaxPool", "opset1", [x], {"kernel": [2], **attrs}
    yield "AvgPool", "opset1", [x], {"kernel": [2], "exclude-pad": True, **attrs}


def rearrangements(rng):
    shape = rng.choices([1, 1, 2, 3], k=rng.randint(1, 4))
    x, rank = tensor(shape), len(shape)
    yield "Transpose", "opset1", [x, constant(rng.sample(range(rank), rng.choice([0, rank])))], {}
    axes = rng.sample(range(-rank, rank), rng.randint(0, 2))
    yield "Squeeze", "opset1", [x, constant(axes)][: rng.choice([1, 2, 2])], {}
    yield "Squeeze", "opset15", [x, constant(axes)], {"allow_axis_skip": rng.random() < 0.5}
    target = [*shape[: (cut := rng.randint(0, rank))], int(np.prod(shape[cut:]))]
    target[:cut] = (rng.choice([0, size]) for size in shape[:cut])
    if rng.random() < 0.6:
        target[rng.randrange(len(target))] = -1
    yield (
        "Reshape",
        "opset1",
        [x, constant(target)],
        {"special_zero": 0 in target or rng.random() < 0.5},
    )


def interpolations(rng):
    x, axes = tensor([1, 2, rng.randint(3, 12), rng.randint(3, 12)]), rng.choice([[2, 3], [3, 2]])
    sizes = constant(rng.choices(range(1, 9), k=2))
    scales = constant(rng.choices([2, 3, 0.5, 0.7, 1.1, 1.3, 1 / 3, 5 / 3], k=2), "float32")
    yield "Interpolate", "opset1", [x, sizes], {"axes": axes, "mode": "nearest"}
    for mode, operand in (("sizes", sizes), ("scales", scales)):
        pads = {name: [0, 0, rng.randint(0, 1), 0] for name in ("pads_begin", "pads_end")}
        attrs = {"mode": "nearest", "shape_calculation_mode": mode, **pads}
        yield "Interpolate", "opset4", [x, sizes, scales, constant(axes)], attrs
        yield "Interpolate", "opset11", [x, operand, constant(axes)], attrs


def inferred(rng, op, version, inputs, attrs):
    """Some sizes are hidden behind symbols: `n3` stands for 3."""
    g, hidden = ir_sketch(), rng.choice([0, 0.5])

    def source(at, given):
        if "values" in given:
            return np.array(given["values"], given["dtype"])
        # OpenVINO too takes an unknown size that is squeezed for 1.
        hides = [rng.random() < hidden and (op != "Squeeze" or n == 1) for n in given["shape"]]
        sizes = [symbol(f"n{n}") if h else n for n, h in zip(given["shape"], hides, strict=True)]
        return g.input(f"x{at}", sizes, given["dtype"])

    spelt = {name: str(value).strip("[]").lower() for name, value in attrs.items()}
    result = g.op(op, *map(source, range(len(inputs)), inputs), version=version, **spelt)
    return internals(g.debugger(result, passes=[])).facts.of_node(result.node)


def size_named(name):
    """Where two symbols broadcast, the name holds both."""
    return max(map(int, re.findall(r"\d+", name)))


def test_what_is_worked_out_is_what_openvino_gives(runtimes_python):
    rng = random.Random(0)
    rounds = {same_shapes: 4, windows: 4, rearrangements: 60, interpolations: 40}
    nodes = [node for make, count in rounds.items() for _ in range(count) for node in make(rng)]
    script = Path(__file__).with_name("in_openvino.py")
    done = subprocess.run(
        [runtimes_python, script], input=json.dumps(nodes), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    compared, refusals = Counter(), {}
    for node, shape in zip(nodes, json.loads(done.stdout), strict=True):
        if isinstance(shape, str):
            refusals[node[0]] = shape
            continue
        for op in sorted(
            {node[0], SPELT_IN_FILES.get(node[0], node[0])} & {*ELEMENTWISE, *SHAPES, "Interpolate"}
        ):
            found = inferred(rng, op, *node[1:])
            assert not found.error, node
            if (claims := found.output(0).shape) is not None:
                compared[op] += 1
                for claim, size in zip(claims, shape, strict=True):
                    if str(claim) != "?":
                        assert evaluate(claim, size_named) == size, node
    for op in [*ELEMENTWISE, *SHAPES, "Interpolate"]:
        assert compared[op] >= 3, (op, refusals.get(op))
