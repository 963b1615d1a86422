"""What a file said beyond the graph, as `native` holds it. It may come from a stranger's trace."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from passlens.core.dialects.torch.files.values import dump
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields

TARGETS = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
    "custom_obj": "custom_obj_name",
    "buffer_mutation": "buffer_name",
    "parameter_mutation": "parameter_name",
    "user_input_mutation": "user_input_name",
    "gradient_to_parameter": "parameter_name",
    "gradient_to_user_input": "user_input_name",
}
"""The roles in a signature that refer to something by name, and the field that does."""
WEIGHTS = ("parameter", "buffer", "tensor_constant", "custom_obj")
ROLES = (*TARGETS, "user_input", "constant_input", "user_output", "loss_output", "token")


@dataclass(frozen=True, slots=True)
class NodeRecord:
    """All of it is optional, and an edit may have made it stale.

    A call has a `target`, the name and kind of each of its `arguments`, and `returns`: for each
    result, the length of a list, 0 for one value, or None. An input, weight or output has a `role`
    in the signature, and perhaps a `target` that it refers to, or a `position` among the user's.
    """

    metadata: dict[str, str] = field(default_factory=dict)
    target: str = ""
    arguments: tuple[tuple[str, int | None], ...] = ()
    returns: tuple[int | None, ...] | None = None
    single: bool | None = None  # a higher-order op returns a tensor, not a tuple of one
    role: str = ""
    position: int | None = None
    persistent: bool = True
    bare: bool = False  # a body returns this output alone, not in a tuple

    @classmethod
    def of(cls, native: bytes) -> NodeRecord:
        fields = _fields(native)
        if (role := fields.get("role", f.text, "")) and role not in ROLES:
            raise DamageError("a node has an unknown role in the signature")
        return cls(
            fields.by_name("metadata", f.text),
            fields.get("target", f.text, ""),
            fields.listed("arguments", _argument),
            fields.get("returns", f.each(_optional), None),
            fields.get("single", f.flag, None),
            role,
            fields.get("position", f.natural, None),
            fields.get("persistent", f.flag, True),
            fields.get("bare", f.flag, False),
        )


@dataclass(frozen=True, slots=True)
class ProgramRecord:
    """`program` is the file's JSON without its graph and signature.

    `inputs` and `outputs` count the user's, as the pytrees in it do. `examples` are the symbols'
    sizes at export. `files` are the sample inputs and extra files, and `left_out` names the rest.
    """

    program: dict[str, Any] = field(default_factory=dict)
    inputs: int | None = None
    outputs: int | None = None
    examples: dict[str, int] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, native: bytes) -> ProgramRecord:
        fields = _fields(native)
        return cls(
            fields.get("program", checked_program, {}),
            fields.get("inputs", f.natural, None),
            fields.get("outputs", f.natural, None),
            fields.by_name("examples", f.integer),
            fields.by_name("files", f.binary),
            fields.listed("left_out", f.text),
        )

    @property
    def native(self) -> bytes:
        files = {name: f.spell_binary(data) for name, data in self.files.items()}
        counts = f.present(inputs=self.inputs, outputs=self.outputs, left_out=self.left_out)
        return dump(
            {"program": self.program, "examples": self.examples, "files": files} | counts
        ).encode()


def ranges_of(program: dict[str, Any]) -> dict[str, tuple[int | None, int | None]]:
    def bounds(value: object) -> tuple[int | None, int | None]:
        fields = Fields(value)
        return fields.need("min_val", _bound), fields.need("max_val", _bound)

    return Fields(program).by_name("range_constraints", bounds)


def checked_program(program: Any) -> dict[str, Any]:
    """Checks the parts that saving looks into."""

    def call(value: object) -> None:
        if (signature := Fields(value).get("signature", lambda found: found, None)) is not None:
            for part in ("inputs", "outputs"):
                Fields(signature).need(part, f.each(Fields))

    fields = Fields(program)
    fields.listed("verifiers", f.text)
    fields.get("graph_module", Fields, Fields({})).listed("module_call_graph", call)
    ranges_of(program)
    return dict(program)


def _fields(native: bytes) -> Fields:
    try:
        return Fields(json.loads(native or b"{}"))
    except (ValueError, RecursionError):
        raise DamageError("it holds invalid JSON") from None


def _optional(value: object) -> int | None:
    return None if value is None else f.natural(value)


def _bound(value: object) -> int | None:
    return None if value is None else f.integer(value, -(2**64), 2**64)


def _argument(value: object) -> tuple[str, int | None]:
    name, kind = f.items(value, 2)
    return f.text(name), _optional(kind)
