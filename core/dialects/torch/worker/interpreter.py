"""Runs a program of plain data on torch. See `core/process/serving.py`, and `program.py`."""

from __future__ import annotations

import runpy
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

_resolve = runpy.run_path(str(Path(__file__).with_name("allowed.py")))["resolve"]
_CPU = torch.device("cpu")
_SPARSEST = 8
"""A view that spans over this many times its elements loses its strides on the way back."""
_NAMED = {
    name: held
    for name, held in vars(torch).items()
    if isinstance(held, (torch.dtype, torch.layout, torch.memory_format))
}
_NUMBERS = {"int": int, "float": float, "bool": bool}


def answer(program: Any, constants: dict[int, Any], feeds: list[dict[int, Any]]) -> list[Any]:
    """For each feed the results, or else whether torch merely lacks something, and the message."""
    rows: list[Any] = []
    for feed in feeds:
        try:
            values = {key: _unpacked(data) for key, data in {**constants, **feed}.items()}
            with torch.no_grad():
                rows.append(_run(program, values, _packed))
        except Exception as error:
            lacks = isinstance(error, NotImplementedError) or "not implemented for" in str(error)
            rows.append((lacks, str(error) or type(error).__name__))
    return rows


def _run(program: Any, values: dict[int, Any], taken: Callable[[Any], Any] | None) -> list[Any]:
    """With `taken`, each result is taken as it is made, before anything can write to it."""
    steps, _, results = program
    wanted = set(results) if taken else set()
    kept = {key: taken(values[key]) for key in wanted & values.keys() if taken}
    for target, arguments, reads, gives, unpacks, bodies, seed in steps:
        inputs = [None if key is None else values[key] for key in reads]
        torch.default_generator.manual_seed(seed)
        result = _call(target, arguments, inputs, bodies, values)
        parts = result if unpacks and isinstance(result, (tuple, list)) else [result]
        for key, part in zip(gives, parts):  # noqa: B905
            values[key] = part
            if taken and key in wanted:
                kept[key] = taken(part)
    return [(kept if taken else values)[key] for key in results]


def _call(
    target: Sequence[str], arguments: Any, inputs: list[Any], bodies: Any, outer: dict[int, Any]
) -> Any:
    domain, op, _ = target
    higher = domain == "higher_order" and op in _HIGHER_ORDER
    function: Any = _HIGHER_ORDER[op] if higher else _resolve(*target)
    runners = {name: partial(_run_body, body, outer) for name, body in bodies.items() if higher}
    given = {name: _decoded(plain, inputs, runners) for name, plain in arguments.items()}
    if higher:
        return function(*given.values())
    args: list[Any] = []
    while f"arg{len(args)}" in given:
        args.append(given.pop(f"arg{len(args)}"))
    if op == "to":
        args = [_CPU if type(each) in (str, int) else each for each in args]
    given.update({n: here for n, here in (("device", _CPU), ("pin_memory", False)) if given.get(n)})
    result = function(*args, **given)
    return result.zero_() if "empty" in op else result  # or it would hold what was there before


def _decoded(plain: Any, inputs: list[Any], bodies: dict[str, Any]) -> Any:
    if isinstance(plain, list):
        return [_decoded(item, inputs, bodies) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((tag, held),) = plain.items()
    if tag == "tensor" or tag in _NUMBERS:
        if held >= len(inputs):
            raise ValueError(f"nothing comes in by input {held}")
        return inputs[held] if tag == "tensor" else _NUMBERS[tag](inputs[held])
    makers: dict[str, Callable[[Any], Any]] = {
        "tuple": tuple,
        "slice": lambda parts: slice(*parts),
        "dict": dict,
        "complex": lambda parts: complex(*parts),
        "device": lambda _: _CPU,
        "ellipsis": lambda _: ...,
    }
    if tag in makers:
        return makers[tag](_decoded(held, inputs, bodies))
    named = {"torch": _NAMED, "body": bodies}.get(tag, {})
    if held not in named:
        raise NotImplementedError(f"the argument {held} cannot be rebuilt")
    return named[held]


def _run_body(body: Any, outer: dict[int, Any], *operands: Any) -> list[Any]:
    if len(body[1]) != len(operands):
        raise ValueError(f"a body takes {len(body[1])} inputs, not {len(operands)}")
    return _run(body, {**outer, **dict(zip(body[1], operands))}, None)  # noqa: B905


def _while_loop(holds: Any, body: Any, carried: Any, others: Any = ()) -> Any:
    while holds(*carried, *others)[0]:
        carried = body(*carried, *others)
    return carried


def _scan(body: Any, carried: Any, sliced: Any, others: Any = ()) -> list[Any]:
    rows, count = [], len(carried)
    if not len(sliced[0]):
        raise NotImplementedError("a loop over nothing has no shapes to give")
    for items in zip(*sliced):  # noqa: B905
        results = body(*carried, *items, *others)
        carried = results[:count]
        rows.append(results[count:])
    return [*carried, *map(torch.stack, zip(*rows))]  # noqa: B905


def _autocast(_: str, dtype: Any, enabled: bool, cache: Any, body: Any, *operands: Any) -> Any:
    with torch.autocast("cpu", dtype, enabled, cache_enabled=False):
        return body(*operands)


_HIGHER_ORDER: dict[str, Callable[..., Any]] = {
    "cond": lambda test, then, otherwise, operands: (then if test else otherwise)(*operands),
    "while_loop": _while_loop,
    "scan": _scan,
    "map_impl": lambda body, sliced, others: _scan(body, [], sliced, others),
    "wrap_with_set_grad_enabled": lambda _, body, *operands: body(*operands),
    "wrap_with_autocast": _autocast,
    "invoke_subgraph": lambda body, _, *operands: body(*operands),
}


def _unpacked(data: Any) -> Any:
    if not isinstance(data, tuple):
        return None if data is None else [_unpacked(item) for item in data]
    name, shape, strides, raw = data
    if name not in _NAMED:
        raise NotImplementedError(f"torch has no type {name}")
    if not raw.size:
        return torch.empty(shape, dtype=_NAMED[name])
    return torch.tensor(raw).view(_NAMED[name]).as_strided(shape, strides)


def _packed(value: Any) -> Any:
    if isinstance(value, (bool, int, float, torch.Size)):
        value = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    if isinstance(value, (tuple, list)):
        return [_packed(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return None
    if value.layout != torch.strided or value.is_quantized:
        raise NotImplementedError("sparse and quantised tensors cannot be compared")
    value = value.detach().resolve_conj().resolve_neg()
    span = 1 + sum((size - 1) * step for size, step in zip(value.shape, value.stride()))  # noqa: B905
    if not value.numel() or span > _SPARSEST * value.numel():
        value, span = value.contiguous(), value.numel()
    raw = value.as_strided((span,), (1,)).view(torch.uint8).numpy().copy()
    return str(value.dtype).removeprefix("torch."), tuple(value.shape), value.stride(), raw
