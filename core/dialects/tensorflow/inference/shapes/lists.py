"""TensorLists, and TensorFlow 1's TensorArrays, whose flow stands for the list."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from passlens.core.dialects.tensorflow.inference.lists import (
    ListFact,
    Numbers,
    common,
    numbers,
    sizes,
)
from passlens.core.dialects.tensorflow.inference.shapes.operands import (
    INT32,
    INT64,
    ShapeRule,
    Sizes,
    agreed_shape,
    elements,
    ranked,
    scalar,
    type_attr,
)
from passlens.core.graph import UNKNOWN, Dim, Fact, Shape
from passlens.core.inference.call import Call


def _asked(call: Call, port: int | None) -> Numbers:
    """The shape of elements, from an input or else an attribute. A scalar leaves the rank open."""
    if port is None:
        shape = call.node.attrs.get("element_shape")
        return numbers(shape) if isinstance(shape, Shape) else None
    return numbers(elements(call.input(port))) if call.input(port).rank == 1 else None


def _list(call: Call, port: int = 0) -> ListFact:
    return ListFact.of(call.input(port))


def _count(fact: Fact) -> int:
    return -1 if (count := scalar(fact)) is None else count


def _tensor(call: Call, shape: Sizes | None, *leading: Dim) -> Fact:
    dtype = type_attr(call, "element_dtype", type_attr(call, "dtype"))
    return Fact.of(dtype, None if shape is None else (*leading, *shape))


def _element(call: Call, held: ListFact, port: int | None) -> Sizes | None:
    """One that was never written is zeros: of the shape asked for, if that is whole."""
    asked = agreed_shape([sizes(held.declared), sizes(_asked(call, port))])
    if held.is_blank:
        return asked
    written = held.written
    if port is not None and call.input(port).ints is None:
        return sizes(held.declared)
    if asked is not None and UNKNOWN not in asked:
        written = common(written, numbers(asked))
    return agreed_shape([sizes(held.declared), sizes(written)])


def _stacked(call: Call, held: ListFact, port: int | None, count: Dim) -> Fact:
    """Stacking holds the elements to the shape that is asked for."""
    return _tensor(
        call, agreed_shape([sizes(_asked(call, port)), _element(call, held, port)]), count
    )


def _stack(call: Call) -> Fact:
    count = max(call.node.attrs.get("num_elements", -1), _list(call).length)
    return _stacked(call, _list(call), 1, UNKNOWN if count < 0 else count)


def _gather(call: Call, source: int, port: int | None) -> Fact:
    return _stacked(call, _list(call, source), port, *ranked(call.input(1), 1, "the indices"))


def _concat(call: Call, source: int) -> list[Fact]:
    held = _list(call, source)
    shape = sizes(held.declared if held.length < 1 else held.written or held.declared)
    return [_tensor(call, shape[1:] if shape else None, UNKNOWN), Fact.of(INT64, [UNKNOWN])]


def _with_rows(held: ListFact, x: Fact) -> Fact:
    return held.holding(x.shape[1:] if x.shape else None).fact


def _with_parts(held: ListFact, x: Fact) -> Fact:
    return held.holding((UNKNOWN, *x.shape[1:]) if x.shape else None).fact


def _new(call: Call, port: int | None, length: int = -1) -> ListFact:
    return ListFact(length, _asked(call, port), is_blank=True)


def _from_tensor(call: Call) -> Fact:
    length, *_ = numbers(call.input(0).shape) or (-1,)
    return _with_rows(_new(call, 1, length), call.input(0))


def _any_length(call: Call, port: int = 0) -> ListFact:
    return replace(_list(call, port), length=-1)


def _set(call: Call) -> Fact:
    grows = call.node.attrs.get("resize_if_index_out_of_bounds", False)
    return (_any_length(call) if grows else _list(call)).holding(call.input(2).shape).fact


def _new_array(call: Call) -> list[Fact]:
    length = -1 if call.node.attrs.get("dynamic_size", False) else _count(call.input(0))
    return [Fact(container=b"handle"), _new(call, None, length).fact]


def _length(call: Call, port: int) -> Fact:
    length = _list(call, port).length
    return Fact.of(INT32, ()) if length < 0 else Fact.of_elements(INT32, (), [length])


def _scatter(call: Call) -> Fact:
    return _with_rows(_new(call, 2), call.input(0))


RULES: Mapping[str, ShapeRule] = {
    "EmptyTensorList": lambda call: _new(call, 0, 0).fact,
    "TensorListConcat": partial(_concat, source=0),
    "TensorListConcatV2": partial(_concat, source=0),
    "TensorListFromTensor": _from_tensor,
    "TensorListGather": partial(_gather, source=0, port=2),
    "TensorListGetItem": lambda call: _tensor(call, _element(call, _list(call), 2)),
    "TensorListLength": partial(_length, port=0),
    "TensorListPopBack": lambda call: [
        _any_length(call).fact,
        _tensor(call, _element(call, _list(call), 1)),
    ],
    "TensorListPushBack": lambda call: _any_length(call).holding(call.input(1).shape).fact,
    "TensorListReserve": lambda call: _new(call, 0, _count(call.input(1))).fact,
    "TensorListResize": lambda call: replace(_list(call), length=_count(call.input(1))).fact,
    "TensorListScatter": _scatter,
    "TensorListScatterV2": _scatter,
    "TensorListScatterIntoExistingList": lambda call: _with_rows(_any_length(call), call.input(1)),
    "TensorListSetItem": _set,
    "TensorListSplit": lambda call: _with_parts(_new(call, 1), call.input(0)),
    "TensorListStack": _stack,
    "TensorArrayV3": _new_array,
    "TensorArrayConcatV3": partial(_concat, source=1),
    "TensorArrayGatherV3": partial(_gather, source=2, port=None),
    "TensorArrayReadV3": lambda call: _tensor(call, _element(call, _list(call, 2), None)),
    "TensorArrayScatterV3": lambda call: _with_rows(_list(call, 3), call.input(2)),
    "TensorArraySizeV3": partial(_length, port=1),
    "TensorArraySplitV3": lambda call: _with_parts(_list(call, 3), call.input(1)),
    "TensorArrayWriteV3": lambda call: _list(call, 3).holding(call.input(2).shape).fact,
}
