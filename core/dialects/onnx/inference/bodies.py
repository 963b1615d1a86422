"""The outputs of If, Loop and Scan, from those of their bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Fact
from passlens.core.inference.call import Call


def _if(call: Call) -> Iterator[Fact]:
    condition = call.input(0).const
    for then, other in zip(call.bodies["then_branch"], call.bodies["else_branch"], strict=True):
        if condition is not None:
            taken = then if condition.all() else other
            yield Fact(taken.dtype, taken.shape, container=taken.container)
        elif then.container or other.container:
            yield then if then == other else NOTHING_KNOWN
        else:
            dtype = other.dtype if then.dtype is None else then.dtype
            if then.shape is None or other.shape is None or then.rank != other.rank:
                yield Fact(dtype)
            else:
                pairs = zip(then.shape, other.shape, strict=True)
                yield Fact.of(dtype, (a if a == b else UNKNOWN for a, b in pairs))


def _loop(call: Call) -> Iterator[Fact]:
    carried = max(len(call.inputs) - 2, 0)
    for at, last in enumerate(call.bodies["body"][1:]):
        # With no iterations the result is the initial value, or a stack with nothing in it.
        first = call.input(at + 2)
        same_rank = at < carried and last.rank is not None and last.rank == first.rank
        if same_rank and last.shape is not None and first.shape is not None:
            pairs = zip(first.shape, last.shape, strict=True)
            yield Fact.of(
                last.dtype, (a if isinstance(a, int) and a == b else UNKNOWN for a, b in pairs)
            )
        else:
            yield Fact(last.dtype)


def _scan(call: Call) -> Iterator[Fact]:
    states = len(call.inputs) - call.node.attrs["num_scan_inputs"]
    batched = call.info.opsets[""] < 9
    for at, last in enumerate(call.bodies["body"]):
        if batched or last.rank is None:
            yield Fact(last.dtype)
        elif at < states:
            yield Fact(last.dtype, call.input(at).shape)
        else:
            yield Fact.of(last.dtype, (UNKNOWN,) * (last.rank + 1))


BODY_OPS: dict[str, Callable[[Call], Iterator[Fact]]] = {"If": _if, "Loop": _loop, "Scan": _scan}
