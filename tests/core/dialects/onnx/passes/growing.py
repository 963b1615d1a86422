"""Grows a model node by node. Each node is run at once, so only what works is kept."""

import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from passlens.core.dialects.onnx.engine.runtime import start_runtime

SIZES = ({"N": 2, "M": 3}, {"N": 1, "M": 5}, {"N": 4, "M": 1}, {"N": 0, "M": 2})
"""The dynamic sizes of each run. A node must work in the first, and may rule out the others."""

_LARGEST = 2000


class UnfitError(Exception):
    """The node that was drawn cannot take its inputs."""


@dataclass(frozen=True, eq=False)
class Value:
    """`runs` has its data in each run that reaches it, and `peak` the largest number on the way."""

    name: str
    runs: dict
    peak: float = 1.0

    @property
    def shape(self):
        return self.runs[0].shape

    @property
    def rank(self):
        return self.runs[0].ndim

    @property
    def dtype(self):
        return self.runs[0].dtype

    def declared(self, shape=None):
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, element, shape or [None] * self.rank)


class Grower(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.choice([9, 10, 11, 12, 13, 14, 17, 18, 20, 21, 23])
        self.inputs, self.weights, self.nodes, self.values, self.constants = [], [], [], [], []
        self.feeds = [{} for _ in SIZES]
        self._named = 0

    def name(self):
        self._named += 1
        return f"v{self._named}"

    def chance(self, share):
        return self.random() < share

    def noise(self, shape, dtype):
        return np.asarray(self.numbers.normal(0, 2, shape)).astype(dtype)

    def input(self, shape, dtype, data=None):
        shapes = [[sizes.get(size, size) for size in shape] for sizes in SIZES]
        data = data or [self.noise(sizes, dtype) for sizes in shapes]
        value = Value(self.name(), dict(enumerate(data)))
        self.inputs.append(value.declared(shape))
        for feed, array in zip(self.feeds, data, strict=True):
            feed[value.name] = array
        return value

    def constant(self, data, dtype=np.int64):
        array = np.asarray(data).astype(dtype)
        for old in self.constants:
            if old.dtype == dtype and np.array_equal(old.runs[0], array) and self.chance(0.5):
                return old
        value = Value(self.name(), dict.fromkeys(range(len(SIZES)), array))
        tensor = numpy_helper.from_array(array, value.name)
        if self.chance(0.2):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.weights.append(tensor)
            self.constants.append(value)
        return value

    def weight(self, shape, dtype):
        if self.chance(0.05):
            return self.input(shape, dtype)
        return self.constant(self.noise(shape, dtype), dtype)

    def add(self, op, *inputs, outputs=1, **attrs):
        """Add a node, and give one of its outputs."""
        names = [self.name() for _ in range(outputs)]
        node = helper.make_node(op, [v.name if v else "" for v in inputs], names, **attrs)
        return self.choice(self.keep([node], [value for value in inputs if value], names))

    def since(self, opset, op, x, **lists):
        """Add a node whose lists of integers were attributes before this opset."""
        if self.opset < opset:
            return self.add(op, x, **lists)
        return self.add(op, x, *(None if v is None else self.constant(v) for v in lists.values()))

    def keep(self, nodes, inputs, names):
        inputs = list(dict.fromkeys(inputs))
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        graph = helper.make_graph(nodes, "part", [value.declared() for value in inputs], outputs)
        results = {}
        try:
            runtime = start_runtime(self.model_of(graph).SerializeToString())
        except Exception as error:
            raise UnfitError from error
        for run in range(len(SIZES)):
            feed = {value.name: value.runs.get(run) for value in inputs}
            if _can_try(nodes[0].op_type, list(feed.values())):
                try:
                    results[run] = runtime.run(None, feed)
                except Exception:
                    continue
        arrays = [array for row in results.values() for array in row]
        peak = max((np.abs(array.astype(float)).max(initial=0) for array in arrays), default=0)
        finite = all(np.isfinite(array).all() for array in arrays)
        if 0 not in results or not finite or peak > _LARGEST or max(map(np.size, arrays)) > 5000:
            raise UnfitError
        peak = max(peak, *(value.peak for value in inputs))
        self.nodes += nodes
        values = [
            Value(name, {run: row[port] for run, row in results.items()}, peak)
            for port, name in enumerate(names)
        ]
        self.values += values
        return values

    def model_of(self, graph):
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _can_try(op, arrays):
    """onnxruntime may crash, or leave the result unset, when some ops are given no elements."""
    if any(array is None for array in arrays):
        return False
    risky = "Conv" in op or "Pool" in op or "Norm" in op or op in ("Gemm", "MatMul", "Pad")
    return not (risky or op == "ReduceMean") or all(array.size for array in arrays)
