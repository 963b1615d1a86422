"""Generates a float16 decoder with a cache, `com.microsoft` ops and external weights."""

from __future__ import annotations

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_HEAD = 64
_VOCABULARY = 1000


class _Builder:
    def __init__(self, stream: BinaryIO, location: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self._stream = stream
        self._location = location
        self._rng = np.random.default_rng(0)

    def op(
        self, kind: str, name: str, *inputs: str, more: tuple[str, ...] = (), **attrs: Any
    ) -> str:
        domain, _, bare = kind.rpartition(".")
        self.nodes.append(
            helper.make_node(bare, inputs, [name, *more], name, domain=domain, **attrs)
        )
        return name

    def constant(self, name: str, values: Any, dtype: str = "int64") -> str:
        self.weights.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def weight(self, name: str, rows: int, columns: int) -> str:
        values = (self._rng.random((rows, columns), np.float32) - 0.5) * (3 / rows**0.5)
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT16, dims=[rows, columns])
        tensor.data_location = TensorProto.EXTERNAL
        place = {
            "location": self._location,
            "offset": self._stream.tell(),
            "length": values.size * 2,
        }
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._stream.write(values.astype("f2").data)
        self.weights.append(tensor)
        return name

    def dense(self, name: str, x: str, rows: int, columns: int) -> str:
        return self.op("MatMul", name, x, self.weight(f"{name}/weight", rows, columns))

    def layer(self, at: str, x: str, width: int, lengths: tuple[str, str]) -> str:
        """One block, with an Identity, a needless Cast and a scale for the passes to work on."""
        gain = self.constant(f"{at}/gain", np.ones(width), "f2")
        normal = self.op("LayerNormalization", f"{at}/norm", x, gain)
        normal = self.op("Cast", f"{at}/cast", normal, to=TensorProto.FLOAT16)
        mixed = self.op(
            "com.microsoft.GroupQueryAttention",
            f"{at}/attention",
            *(self.dense(f"{at}/{part}", normal, width, width) for part in "qkv"),
            f"past.{at}.key",
            f"past.{at}.value",
            *lengths,
            more=(f"present.{at}.key", f"present.{at}.value"),
            num_heads=width // _HEAD,
            kv_num_heads=width // _HEAD,
        )
        mixed = self.dense(f"{at}/out", self.op("Identity", f"{at}/copy", mixed), width, width)
        x = self.op("com.microsoft.SkipSimplifiedLayerNormalization", f"{at}/skip", mixed, x, gain)
        hidden = self.dense(f"{at}/up", x, width, 4 * width)
        hidden = self.op("com.microsoft.FastGelu", f"{at}/gelu", hidden)
        hidden = self.op("Mul", f"{at}/scale", hidden, self.constant(f"{at}/factor", 0.7, "f2"))
        return self.op("Add", f"{at}/sum", x, self.dense(f"{at}/down", hidden, 4 * width, width))


def write_decoder(path: Path, layers: int, width: int) -> int:
    """Return the size of the weights: 24 * layers * width**2 bytes, and a little more."""
    data = path.with_suffix(".data")
    with data.open("wb") as stream:
        b = _Builder(stream, data.name)
        one = b.constant("one", [1])
        kept = b.op("ReduceSum", "kept", "attention_mask", one, keepdims=0)
        last = b.op("Cast", "last", b.op("Sub", "last64", kept, one), to=TensorProto.INT32)
        total = b.op(
            "Gather",
            "total64",
            b.op("Shape", "mask_shape", "attention_mask"),
            b.constant("axis", 1),
        )
        total = b.op("Cast", "total", total, to=TensorProto.INT32)
        x = b.op("Gather", "embedded", b.weight("embedding", _VOCABULARY, width), "input_ids")
        for layer in range(layers):
            x = b.layer(str(layer), x, width, (last, total))
        b.dense("logits", x, width, _VOCABULARY)
    typed, half = helper.make_tensor_value_info, TensorProto.FLOAT16
    inputs = [
        typed("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"]),
        typed("attention_mask", TensorProto.INT64, ["batch_size", "total_sequence_length"]),
    ]
    outputs = [typed("logits", half, ["batch_size", "sequence_length", _VOCABULARY])]
    for name in (f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")):
        for values, when, length in ((inputs, "past", "past"), (outputs, "present", "total")):
            shape: list[str | int] = [
                "batch_size",
                width // _HEAD,
                f"{length}_sequence_length",
                _HEAD,
            ]
            values.append(typed(f"{when}.{name}", half, shape))
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(b.nodes, "decoder", inputs, outputs, b.weights)
    path.write_bytes(
        helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    )
    return data.stat().st_size
