"""The parent's stand-ins for the shape functions and kernels of a file."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from passlens.core.graph import Array, Node
from passlens.core.inference.call import Call, Infer, InferenceError, Inferred
from passlens.core.process import tasks
from passlens.core.process.child import CrashError
from passlens.core.process.rules.host import (
    Connection,
    Failure,
    HaltedError,
    Host,
    Request,
    shape_function_name,
)
from passlens.core.rewrite.custom_ops import Kernel, ShapeFunction


def elsewhere() -> None:
    """Stands where the function would, which only the child has."""


@dataclass(frozen=True)
class HostedShapeFunction(ShapeFunction):
    host: Host = field(kw_only=True)

    def __call__(self, call: Call) -> Inferred:
        what, node = shape_function_name(self.op), call.node

        def key() -> Hashable:
            return node.id, node.label, repr(node.attrs), tuple(call.inputs)

        try:
            found: Inferred = self.host.ask(
                _request(self.host, what, node, ("infer", self.op, call), key)
            )
        except (CrashError, HaltedError) as error:
            raise InferenceError(f"{what} failed: {error}") from error
        except tasks.StillRunning as waiting:
            if patience := tasks.patience.get():
                patience.uninferred.add(node.id)
            return Inferred(notes=(("note", str(waiting)),))
        return found


@dataclass(frozen=True)
class HostedKernel(Kernel):
    host: Host = field(kw_only=True)

    def __call__(self, node: Node, inputs: Sequence[Array | None]) -> list[Array]:
        message = "compute", self.op, node, inputs
        # A check would take "still running" for the kernel's failure, and keep that.
        token = tasks.patience.set(None)
        try:
            results: list[Array] = self.host.ask(
                _request(self.host, f"the kernel for {self.op}", node, message)
            )
        finally:
            tasks.patience.reset(token)
        return results


def own_shapes(host: Host, shapes: Mapping[str, Infer]) -> dict[str, bool]:
    """Whether the child is to run each shape function itself, or else ask the parent."""
    return {
        op: isinstance(function, HostedShapeFunction)
        and function.host is host
        and shape_function_name(op) not in host.halts.reasons
        for op, function in shapes.items()
    }


def _request(
    host: Host,
    what: str,
    node: Node,
    message: tuple[object, ...],
    key: Callable[[], Hashable] | None = None,
) -> Request:
    def unless_halted(_: Connection) -> tuple[object, ...]:
        host.halts.check(what)  # it may have been stopped while this request waited
        return message

    def failed(failure: Failure) -> None:
        host.halts.note(what, failure.reason, at_once=failure.stopped)

    host.halts.check(what)
    return Request(what, unless_halted, failed, key, place=node.label)
