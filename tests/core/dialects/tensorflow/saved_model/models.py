"""Writes a small SavedModel, laid out as TensorFlow 2 does it."""

import numpy as np
from google.protobuf import text_format

from passlens.core.dialects.tensorflow.files.tensors import type_code
from passlens.core.dialects.tensorflow.saved_model.messages import Entry, Header, SavedModel
from tests.core.dialects.tensorflow.files.graphs import const, dims, node, placeholder

VALUES = {
    "w": np.float32([[1, -2], [3, 0.5]]),
    "b": np.float32([0.25, -4]),
    "n": np.float32([7, 8]),
}
FLOAT = "type: DT_FLOAT"
_TYPES = {"f": "DT_FLOAT", "r": "DT_RESOURCE", "s": "DT_STRING"}


def types(letters):
    return f"list {{ {' '.join(f'type: {_TYPES[letter]}' for letter in letters)} }}"


def func(name):
    return f'func {{ name: "{name}" }}'


def call(name, callee, letters, *inputs):
    attrs = {"f": func(callee), "Tin": types(letters), "Tout": types("f")}
    return node(name, "StatefulPartitionedCall", *inputs, **attrs)


def function(name, arguments, result, *nodes, more=""):
    """An argument is its name and a letter for its type: `x:f`."""
    pairs = (each.split(":") for each in arguments.split())
    takes = " ".join(f'input_arg {{ name: "{a}" type: {_TYPES[t]} }}' for a, t in pairs)
    signature = f'name: "{name}" {takes} output_arg {{ name: "out" type: DT_FLOAT }}'
    body = "".join(each.replace("node {", "node_def {", 1) for each in nodes)
    ret = f'ret {{ key: "out" value: "{result}" }}'
    return f"function {{ signature {{ {signature} }} {body} {ret} {more} }}"


def read(name, handle, *waits):
    return node(name, "ReadVariableOp", handle, *waits, dtype=FLOAT)


def branch(name, handle):
    attrs = {"then_branch": func("plus"), "else_branch": func("minus"), "Tcond": FLOAT}
    return node(name, "If", "x", "x", handle, Tin=types("fr"), Tout=types("f"), **attrs)


def _strings(name, items):
    return const(name, "DT_STRING", (len(items),), " ".join(f'string_val: "{i}"' for i in items))


def _arithmetic(name, op):
    result = node("result", op, "x", "read:value:0", T=FLOAT)
    return function(name, "x:f v:r", "result:z:0", read("read", "v"), result)


FUNCTIONS = [
    function(
        "wrapper", "x:f w:r b:r", "inner:output:0", call("inner", "dense", "frr", "x", "w", "b")
    ),
    function(
        "dense",
        "x:f w:r b:r",
        "sum:z:0",
        read("kernel", "w"),
        read("bias", "b"),
        node("product", "MatMul", "x", "kernel:value:0", T=FLOAT),
        node("sum", "AddV2", "product:product:0", "bias:value:0", T=FLOAT),
    ),
    _arithmetic("plus", "AddV2"),
    _arithmetic("minus", "Sub"),
    function(
        "branches",
        "x:f b:r n:r",
        "both:z:0",
        branch("first", "b"),
        branch("second", "n"),
        node("both", "Mul", "first:output:0", "second:output:0", T=FLOAT),
    ),
    function(
        "counts",
        "x:f n:r",
        "x",
        const("one", "DT_FLOAT", (2,), "float_val: 1"),
        node("bump", "AssignAddVariableOp", "n", "one:output:0", dtype=FLOAT),
        more='control_ret { key: "bump" value: "bump" }',
    ),
    function(
        "restore",
        "prefix:s w:r b:r n:r",
        "stored:tensors:0",
        _strings("keys", [f"{name}/VALUE" for name in VALUES]),
        _strings("parts", [""] * len(VALUES)),
        node("stored", "RestoreV2", "prefix", "keys:output:0", "parts:output:0"),
        *(
            node(f"set_{name}", "AssignVariableOp", name, f"stored:tensors:{at}")
            for at, name in enumerate(VALUES)
        ),
    ),
]
SIGNATURES = {
    "serving_default": ("wrapper", "w", "b"),
    "branches": ("branches", "b", "n"),
    "counts": ("counts", "n"),
}


def write(folder, signatures=SIGNATURES, functions=FUNCTIONS, values=VALUES, shards=1):
    """Each signature is a function, and the variables that it takes after `x`."""
    nodes = [
        node(
            name,
            "VarHandleOp",
            dtype=FLOAT,
            shape=f"shape {{ {dims(*value.shape)} }}",
            shared_name=f's: "{name}"',
        )
        for name, value in VALUES.items()
    ]
    nodes += [node("prefix", "Placeholder"), call("load", "restore", "srrr", "prefix", *VALUES)]
    entries = []
    for name, (callee, *handles) in signatures.items():
        nodes.append(placeholder(f"{name}_x", -1, 2))
        nodes.append(call(f"{name}_call", callee, "f" + "r" * len(handles), f"{name}_x", *handles))
        info = f"dtype: DT_FLOAT tensor_shape {{ {dims(-1, 2)} }}"
        takes = f'inputs {{ key: "x" value {{ name: "{name}_x:0" {info} }} }}'
        gives = f'outputs {{ key: "y" value {{ name: "{name}_call:0" {info} }} }}'
        entries.append(f'signature_def {{ key: "{name}" value {{ {takes} {gives} }} }}')
    graph = f"{''.join(nodes)} library {{ {' '.join(functions)} }} versions {{ producer: 2000 }}"
    text = f'graph_def {{ {graph} }} saver_def {{ restore_op_name: "load" }} {" ".join(entries)}'
    model = text_format.Parse(f"meta_graphs {{ {text} }}", SavedModel(saved_model_schema_version=1))
    (folder / "variables").mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))
    _write_checkpoint(folder / "variables", values, shards)
    return folder


def _write_checkpoint(folder, values, shards):
    contents, rows = [b""] * shards, [(b"", Header(num_shards=shards))]
    for at, (name, value) in enumerate(sorted(values.items())):
        shard, shape = at % shards, {"dim": [{"size": size} for size in value.shape]}
        place = {"shard_id": shard, "offset": len(contents[shard]), "size": value.nbytes}
        entry = Entry(dtype=type_code(value.dtype), shape=shape, **place)
        rows.append((f"{name}/VALUE".encode(), entry))
        contents[shard] += value.tobytes()
    for shard, content in enumerate(contents):
        (folder / f"variables.data-{shard:05}-of-{shards:05}").write_bytes(content)
    data = _block([(key, message.SerializeToString()) for key, message in rows])
    index = _block([(b"~", _varints(0, len(data) - 5))])
    footer = _varints(0, 0, len(data), len(index) - 5).ljust(40, b"\0")
    magic = bytes.fromhex("57fb808b247547db")
    (folder / "variables.index").write_bytes(data + index + footer + magic)


def _block(rows):
    """One restart, and a trailer of five bytes."""
    body = b"".join(_varints(0, len(key), len(value)) + key + value for key, value in rows)
    return body + np.uint32([0, 1]).tobytes() + bytes(5)


def _varints(*numbers):
    spelled = bytearray()
    for number in numbers:
        while number > 127:
            spelled.append(number & 127 | 128)
            number >>= 7
        spelled.append(number)
    return bytes(spelled)
