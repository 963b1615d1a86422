"""Builds small .pt2 files with no torch."""

import json
import zipfile

import numpy as np

LEAF = {"type": None, "context": None, "children_spec": []}
BATCH = "Symbol('s0', positive=True, integer=True)"
WEIGHT = np.arange(3, dtype=np.float32) + 1


def size(given):
    if isinstance(given, int):
        return {"as_int": given}
    return {"as_expr": {"expr_str": given, "hint": {"as_int": 12}}}


def meta(shape, strides=None, offset=0, dtype=7):
    strides = strides or [int(np.prod(shape[at + 1 :])) for at in range(len(shape))]
    return {
        "dtype": dtype,
        "sizes": list(map(size, shape)),
        "requires_grad": False,
        "device": {"type": "cpu", "index": None},
        "strides": list(map(size, strides)),
        "storage_offset": size(offset),
        "layout": 7,
    }


def tensor(name):
    return {"as_tensor": {"name": name}}


def call(name, target, **arguments):
    """Text names a tensor. An argument whose name starts with _ has none."""
    inputs = [
        {
            "name": "" if key[0] == "_" else key,
            "arg": tensor(a) if isinstance(a, str) else a,
            "kind": 1,
        }
        for key, a in arguments.items()
    ]
    return {
        "target": f"torch.ops.{target}",
        "inputs": inputs,
        "outputs": [tensor(name)],
        "metadata": {},
        "is_hop_single_tensor_return": False if target.startswith("higher") else None,
        "name": f"{name}_call" if target.startswith("higher") else name,
    }


def graph(inputs, calls, outputs, shape=(2, 3)):
    names = [*inputs, *(each["outputs"][0]["as_tensor"]["name"] for each in calls)]
    return {
        "inputs": list(map(tensor, inputs)),
        "outputs": list(map(tensor, outputs)),
        "nodes": calls,
        "tensor_values": {name: meta(shape) for name in names},
        "is_single_tensor_return": False,
        **{f"{kind}_values": {} for kind in ("sym_int", "sym_bool", "sym_float", "custom_obj")},
    }


def program(calls, weights=None, shape=(2, 3)):
    """Its input is x, and its output the last call's. `weights` gives each buffer's `meta`."""
    weights, result = weights or {}, calls[-1]["outputs"][0]
    body = graph([*weights, "x"], calls, [result["as_tensor"]["name"]], shape)
    body["tensor_values"] |= weights
    buffers = [{"arg": {"name": w}, "buffer_name": f"m.{w}", "persistent": True} for w in weights]

    def group(*children):
        return {"type": "builtins.tuple", "context": "null", "children_spec": children}

    keywords = {"type": "builtins.dict", "context": "[]", "children_spec": []}
    signature = {
        "inputs": [],
        "outputs": [],
        "in_spec": json.dumps([1, group(group(LEAF), keywords)]),
        "out_spec": json.dumps([1, LEAF]),
    }
    return {
        "graph_module": {
            "graph": body,
            "signature": {
                "input_specs": [
                    *({"buffer": b} for b in buffers),
                    {"user_input": {"arg": tensor("x")}},
                ],
                "output_specs": [{"user_output": {"arg": result}}],
            },
            "module_call_graph": [{"fqn": "", "signature": signature}],
        },
        "opset_version": {"aten": 10},
        "range_constraints": {"s0": {"min_val": 10, "max_val": 20}},
        "schema_version": {"major": 8, "minor": 20},
        "verifiers": ["TRAINING"],
        "guards_code": [],
    }


def members(spelled, storage=None, pickled=False):
    """Every weight is a view of the one storage."""
    module = spelled["graph_module"]
    buffers = [spec["buffer"] for spec in module["signature"]["input_specs"] if "buffer" in spec]
    entry = {"path_name": "weight_0", "is_param": False, "use_pickle": pickled}
    config = {
        b["buffer_name"]: entry
        | {"tensor_meta": module["graph"]["tensor_values"][b["arg"]["name"]]}
        for b in buffers
    }
    return {
        "data/weights/weight_0": WEIGHT.tobytes() if storage is None else storage,
        "data/weights/model_weights_config.json": json.dumps({"config": config}),
        "data/constants/model_constants_config.json": '{"config": {}}',
        "models/model.json": json.dumps(spelled),
        "data/sample_inputs/model.pt": b"",
        "archive_format": "pt2",
    }


def write(path, files, root="m/", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(root + name), data, compression)
    return path


def saved(path, name="models/model.json"):
    with zipfile.ZipFile(path) as archive:
        data = archive.read(f"archive/{name}")
    return json.loads(data) if name.endswith(".json") else data


def relus():
    first, second = (
        call("t", "aten.relu.default", self="x"),
        call("y", "aten.relu.default", self="t"),
    )
    return program([first | {"name": "a"}, second | {"name": "b"}])


def assorted():
    """A symbolic size, a weight, a dropout that does nothing, and two branches."""
    shape = (BATCH, 3)

    def branch(name, op):
        body = graph(["v"], [call("r", f"aten.{op}.default", self="v")], ["r"], shape)
        return {"as_graph": {"name": name, "graph": body}}

    calls = [
        call("a", "aten.mul.Tensor", self="x", other="w"),
        call("b", "aten.dropout.default", input="a", p={"as_float": 0.5}, train={"as_bool": False}),
        call(
            "y",
            "higher_order.cond",
            _0={"as_bool": True},
            _1=branch("yes", "sin"),
            _2=branch("no", "cos"),
            _3={"as_tensors": [{"name": "b"}]},
        ),
    ]
    return program(calls, {"w": meta([3])}, shape)
