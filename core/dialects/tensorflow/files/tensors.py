"""TensorFlow's element types and TensorProto."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np
from tensorboard.compat.proto import tensor_pb2, types_pb2

from passlens.core.errors import ModelError
from passlens.core.graph import Array, DType, Tensor
from passlens.core.wording import counted

# Each type that numpy can hold, and the field that lists its values when they are not raw bytes.
_TYPES: dict[int, tuple[DType, str]] = {
    types_pb2.DT_FLOAT: (np.dtype("float32"), "float_val"),
    types_pb2.DT_DOUBLE: (np.dtype("float64"), "double_val"),
    types_pb2.DT_HALF: (np.dtype("float16"), "half_val"),
    types_pb2.DT_BFLOAT16: (np.dtype(ml_dtypes.bfloat16), "half_val"),
    types_pb2.DT_INT8: (np.dtype("int8"), "int_val"),
    types_pb2.DT_INT16: (np.dtype("int16"), "int_val"),
    types_pb2.DT_INT32: (np.dtype("int32"), "int_val"),
    types_pb2.DT_INT64: (np.dtype("int64"), "int64_val"),
    types_pb2.DT_UINT8: (np.dtype("uint8"), "int_val"),
    types_pb2.DT_UINT16: (np.dtype("uint16"), "int_val"),
    types_pb2.DT_UINT32: (np.dtype("uint32"), "uint32_val"),
    types_pb2.DT_UINT64: (np.dtype("uint64"), "uint64_val"),
    types_pb2.DT_BOOL: (np.dtype("bool"), "bool_val"),
    types_pb2.DT_COMPLEX64: (np.dtype("complex64"), "scomplex_val"),
    types_pb2.DT_COMPLEX128: (np.dtype("complex128"), "dcomplex_val"),
    types_pb2.DT_STRING: (np.dtype(object), "string_val"),
}
DTYPES = {code: dtype for code, (dtype, _) in _TYPES.items()}
_CODES = {dtype: code for code, dtype in DTYPES.items()}


def type_code(dtype: DType) -> int:
    if dtype.kind in "SU":
        dtype = np.dtype(object)
    if dtype not in _CODES:
        raise ModelError(f"TensorFlow has no type {dtype}")
    return _CODES[dtype]


def decode_tensor(proto: Any, owner: str) -> Tensor:
    """Wrap a TensorProto without touching its values. `owner` names the node for messages."""
    shape = tuple(dim.size for dim in proto.tensor_shape.dim)
    dtype = DTYPES.get(proto.dtype)
    problem, compact = "", False
    if proto.tensor_shape.unknown_rank or min(shape, default=0) < 0:
        problem, shape = f"the constant in {owner} has no definite shape", ()
    elif dtype is not None and dtype.kind != "O":
        stored, needed = len(proto.tensor_content), math.prod(shape) * dtype.itemsize
        if stored not in (0, needed):
            problem = (
                f"the constant in {owner} holds {counted(stored, 'byte')}, "
                f"but its shape needs {needed}"
            )
        compact = not stored
    elif proto.tensor_content:
        dtype = None  # packed strings, which are kept as they are
    else:
        compact = True
    if compact and dtype is not None:
        compact = len(getattr(proto, _TYPES[proto.dtype][1])) < math.prod(shape)
    return Tensor(
        dtype, shape, lambda: _values(proto, shape, owner), proto, problem, compact=compact
    )


def encode_tensor(tensor: Tensor) -> Any:
    if isinstance(tensor.origin, tensor_pb2.TensorProto):
        return tensor.origin
    array = tensor.array
    proto = tensor_pb2.TensorProto(dtype=type_code(array.dtype))
    proto.tensor_shape.SetInParent()
    for size in array.shape:
        proto.tensor_shape.dim.add(size=size)
    if proto.dtype == types_pb2.DT_STRING:
        proto.string_val.extend(s.encode() if isinstance(s, str) else s for s in array.flat)
    else:
        proto.tensor_content = array.tobytes()
    return proto


def _values(proto: Any, shape: tuple[int, ...], owner: str) -> Array:
    if proto.dtype not in _TYPES or (proto.dtype == types_pb2.DT_STRING and proto.tensor_content):
        raise ModelError(f"numpy cannot hold the constant in {owner}")
    dtype, field = _TYPES[proto.dtype]
    if content := proto.tensor_content:
        return np.frombuffer(content, dtype).reshape(shape)
    listed = list(getattr(proto, field))
    if field == "half_val":
        values = np.array(listed).astype(np.uint16).view(dtype)
    elif dtype.kind == "c":
        values = np.array(listed[: len(listed) // 2 * 2], np.finfo(dtype).dtype).view(dtype)
    else:
        values = np.array(listed, np.int64 if field == "int_val" else dtype).astype(dtype)
    # TensorFlow repeats the last value to fill the shape, and reads no values as zeros.
    if not values.size:
        values = np.full(1, b"" if dtype.kind == "O" else 0, dtype)
    if values.size == 1:
        return np.broadcast_to(values.reshape(()), shape)
    size = math.prod(shape)
    return np.pad(values[:size], (0, max(size - values.size, 0)), "edge").reshape(shape)
