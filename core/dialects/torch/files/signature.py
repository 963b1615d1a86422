"""The signature of a saved program, and the weights that it names."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from passlens.core.dialects.torch.files.archive import MODEL, Member
from passlens.core.dialects.torch.files.calls import reference
from passlens.core.dialects.torch.files.describing import CPU, tensor_description
from passlens.core.dialects.torch.files.records import TARGETS, NodeRecord
from passlens.core.dialects.torch.files.values import CODES
from passlens.core.dialects.torch.files.weights import FOLDERS, Stored, config_path, contiguous
from passlens.core.errors import ModelError
from passlens.core.graph import Tensor

_LEAF: dict[str, Any] = {"type": None, "context": None, "children_spec": []}


def spec(record: NodeRecord, argument: dict[str, Any]) -> dict[str, Any]:
    """What the signature says of one input or output."""
    if record.role == "constant_input":
        return {record.role: {"name": record.target, "value": argument}}
    if record.role in ("user_input", "user_output"):
        return {record.role: {"arg": argument}}
    (held,) = argument.values()
    if not (isinstance(held, dict) and "name" in held):
        raise ModelError(f"the {record.role.replace('_', ' ')} {record.target} is not a tensor")
    fields: dict[str, Any] = {"arg": held}
    if record.role in TARGETS:
        fields[TARGETS[record.role]] = record.target
    if record.role == "buffer":
        fields["persistent"] = record.persistent
    return {record.role: fields}


def module_calls(
    calls: Sequence[Any], inputs: Sequence[str] | None, outputs: int | None, names: Collection[str]
) -> list[Any]:
    """How the modules are called. `inputs` and `outputs` are None where the pytrees still fit."""
    root = dict(calls[0].get("signature") or {}) if calls else {}
    root |= {"inputs": [], "outputs": []}
    if inputs is not None:
        keywords = {"type": "builtins.dict", "context": "[]", "children_spec": []}
        root["in_spec"] = json.dumps([1, _tuple([_tuple([_LEAF] * len(inputs)), keywords])])
        root["forward_arg_names"] = list(inputs)
    if outputs is not None:
        root["out_spec"] = json.dumps([1, _LEAF if outputs == 1 else _tuple([_LEAF] * outputs)])
    kept = [{"fqn": "", "signature": root}]
    for call in calls[1:]:
        signature = call.get("signature") or {"inputs": [], "outputs": []}
        named = filter(None, map(reference, [*signature["inputs"], *signature["outputs"]]))
        kept.append(call if all(name in names for _, name in named) else call | {"signature": None})
    return kept


def _tuple(children: list[Any]) -> dict[str, Any]:
    return {"type": "builtins.tuple", "context": "null", "children_spec": children}


class WeightsPlan:
    """Gives each storage a file. Weights that shared one still do."""

    def __init__(self) -> None:
        self._configs: dict[str, dict[str, Any]] = {folder: {} for folder in FOLDERS}
        self._files: dict[tuple[str, int], tuple[str, Member | Tensor]] = {}

    def add(self, record: NodeRecord, tensor: Tensor, description: Any) -> None:
        is_state = record.role == "parameter" or (record.role == "buffer" and record.persistent)
        folder, prefix = (FOLDERS[0], "weight") if is_state else (FOLDERS[1], "tensor")
        source: Member | Tensor
        if isinstance(stored := tensor.origin, Stored):
            source = stored.storage
            prefix = prefix if is_state else stored.pickle or prefix
        elif tensor.problem or tensor.dtype not in CODES:
            raise ModelError(tensor.problem or f"torch has no type for {record.target}")
        else:
            source, empty = tensor, Member(memoryview(b""))
            stored = Stored(empty, CODES[tensor.dtype], tensor.shape, contiguous(tensor.shape))
        new = f"{prefix}_{len(self._files)}", source
        file, _ = self._files.setdefault((folder, id(source)), new)
        self._configs[folder][record.target] = {
            "path_name": file,
            "is_param": record.role == "parameter",
            "use_pickle": bool(stored.pickle),
            "tensor_meta": _meta(stored, description) if "dtype" in description else None,
        }

    def members(self) -> Iterator[tuple[str, Member]]:
        """One computed weight is in memory at a time."""
        for (folder, _), (file, source) in self._files.items():
            if isinstance(source, Tensor):
                bits = np.ascontiguousarray(source.array).reshape(-1).view(np.uint8)
                yield f"data/{folder}/{file}", Member(bits.data)
            else:
                yield f"data/{folder}/{file}", source
        for folder, config in self._configs.items():
            text = json.dumps({"config": config})
            yield config_path(folder, MODEL), Member(memoryview(text.encode()))


def _meta(stored: Stored, description: Any) -> Any:
    if stored.pickle:
        return description
    sizes, strides = ([{"as_int": n} for n in each] for each in (stored.shape, stored.strides))
    meta = tensor_description(stored.dtype, sizes, strides, description.get("device", CPU))
    offset = {"as_int": stored.offset}
    return meta | {
        "storage_offset": offset,
        "requires_grad": bool(description.get("requires_grad")),
    }
