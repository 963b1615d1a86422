"""Whether a standard node has as many inputs and outputs as its operator takes."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import onnx

from passlens.core.graph import Dialect
from passlens.core.inference.call import Call
from passlens.core.wording import counted

_UNBOUNDED = 2**31 - 1


class _Arity(NamedTuple):
    inputs: range
    outputs: range
    required: tuple[int, ...]  # the input ports that cannot be left out


def arity_error(call: Call) -> str:
    node = call.node
    if call.info.format is Dialect.ONNX and not node.domain and "" not in call.info.opsets:
        return f"the model names no opset for standard operators such as {node.op}"
    arity = _arity(node.op, call.info.opsets.get(node.domain, 1), node.domain)
    if arity is None:
        return ""
    if len(call.inputs) not in arity.inputs:
        return f"{node.op} takes {_spell(arity.inputs, 'input')}, not {len(call.inputs)}"
    if len(node.outputs) not in arity.outputs:
        return f"{node.op} gives {_spell(arity.outputs, 'output')}, not {len(node.outputs)}"
    for port in arity.required:
        if call.inputs[port] is None:
            return f"{node.op} needs its input {port}, which is left out"
    return ""


@lru_cache(maxsize=1024)
def _arity(op: str, opset: int, domain: str) -> _Arity | None:
    if not onnx.defs.has(op, opset, domain):
        return None
    schema = onnx.defs.get_schema(op, opset, domain)
    single = onnx.defs.OpSchema.FormalParameterOption.Single
    required = tuple(at for at, formal in enumerate(schema.inputs) if formal.option == single)
    # The graph drops optional inputs at the end, such as those of an old Loop with no state.
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    fewest = schema.min_input
    while 0 < fewest <= len(schema.inputs) and schema.inputs[fewest - 1].option == optional:
        fewest -= 1
    inputs = range(fewest, schema.max_input + 1)
    return _Arity(inputs, range(schema.min_output, schema.max_output + 1), required)


def _spell(counts: range, noun: str) -> str:
    fewest, most = counts[0], counts[-1]
    if fewest != most and most < _UNBOUNDED:
        return f"{fewest} to {most} {noun}s"
    return f"{'at least ' * (fewest != most)}{counted(fewest, noun)}"
