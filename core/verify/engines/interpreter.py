"""Runs nodes one at a time, each on its dialect's kernel, or failing that on its engine."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, NoReturn, cast

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.kernels import EndlessError
from passlens.core.errors import ModelError, reason_of
from passlens.core.graph import Array, Dialect, Fact, Graph, Kind, Node, Scope, Value, topological
from passlens.core.graph.bodies import body_ends, scope_of
from passlens.core.inference.call import misfit
from passlens.core.limits import MAX_BODY_DEPTH
from passlens.core.process.child import CrashError
from passlens.core.verify.engines.machine import Machine
from passlens.core.verify.engines.results import Cause, Data, Failure
from passlens.core.wording import counted

if TYPE_CHECKING:
    from passlens.core.dialects.runtime import Engine


def source_data(node: Node, feed: Mapping[int, Data]) -> Data:
    """The value of an input or a constant."""
    if node.id in feed:
        return feed[node.id]
    if node.data is None or not node.data.readable:
        problem = node.data.problem if node.data else ""
        raise ModelError(problem or f'there is no value for "{node.label}"')
    return node.data.array


class _FailedError(Exception):
    """Carries a failure out of a function, past the op that called it."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Interpreter:
    def __init__(self, timeout: float, engine_of: Callable[[Dialect], Engine]) -> None:
        self._timeout = timeout
        self._engine_of = engine_of
        self._closed = Event()

    def run(self, graph: Graph, feed: Mapping[int, Data]) -> list[Data] | Failure:
        try:
            return _Run(graph, self._timeout, self._engine_of, self._closed).scope(None, feed)
        except _FailedError as error:
            return error.failure

    def close(self) -> None:
        self._closed.set()


class _Run:
    def __init__(
        self, graph: Graph, timeout: float, engine_of: Callable[[Dialect], Engine], closed: Event
    ) -> None:
        self._graph = graph
        self._timeout = timeout
        self._engine_of = engine_of
        self._closed = closed
        self._deadline = time.monotonic() + timeout
        self._depth = 0
        self._nodes: defaultdict[Scope | None, list[Node]] = defaultdict(list)
        for node in map(graph.__getitem__, topological(graph)):
            if node.kind is not Kind.FUNCTION:
                self._nodes[node.scope].append(node)

    def scope(self, scope: Scope | None, feed: Mapping[int, Data]) -> list[Data]:
        """Run the main graph or a function. Other bodies run as part of their owners."""
        graph, nodes = self._graph, self._nodes[scope]
        ends = graph.in_order(node.id for node in nodes if node.kind is Kind.OUTPUT)
        wanted = [value for node in ends for value in graph.inputs(node.id) if value]
        runtime = definition_of(graph.info.format).runtime
        machine = Machine(partial(source_data, feed=feed), self._compute, self._require_time, _fail)
        if (flowed := runtime.run_flow(graph, nodes, machine)) is not None:
            return [flowed.get(value) for value in wanted]
        live: dict[Value, Data] = {}
        readers = graph if scope is None else nodes
        uses = Counter(value for node in readers for value in graph.inputs(node.id) if value)
        for node in nodes:
            self._require_time()
            if node.kind is Kind.OP:
                sources = [value for value in graph.inputs(node.id) if value]
                if not all(value in live for value in sources):
                    _fail(Cause.UNSUPPORTED, f"{node.label} is part of a loop")
                results = self._compute(node, [live[value] for value in sources])
                for port in range(len(results), len(node.outputs)):
                    if uses[Value(node.id, port)]:
                        _fail(Cause.UNSUPPORTED, f"{node.op} defines no output {port}")
                live.update((Value(node.id, port), data) for port, data in enumerate(results))
                uses.subtract(sources)
                for value in sources:
                    if not uses[value]:
                        live.pop(value, None)
            elif node.kind is not Kind.OUTPUT and uses[Value(node.id)]:
                live[Value(node.id)] = source_data(node, feed)
        return [live[value] for value in wanted]

    def _require_time(self) -> None:
        if self._closed.is_set():
            _fail(Cause.CRASHED, "the run was stopped")
        if time.monotonic() > self._deadline:
            _fail(Cause.CRASHED, f"the run did not finish in {self._timeout:g} s")

    def _call(self, name: str | Scope, arguments: Sequence[Array]) -> list[Array]:
        graph = self._graph
        if isinstance(name, str) and name not in graph.functions:
            _fail(Cause.INVALID, f"there is no function {name}")
        if self._depth >= MAX_BODY_DEPTH:
            _fail(Cause.UNSUPPORTED, f"calls are nested more than {MAX_BODY_DEPTH} deep")
        scope = scope_of(graph[graph.functions[name]]) if isinstance(name, str) else name
        name = name if isinstance(name, str) else f"the {scope.name} of {graph[scope.owner].label}"
        inputs = [node.id for node in body_ends(graph, scope, Kind.INPUT)]
        if len(inputs) != len(arguments):
            _fail(
                Cause.INVALID, f"{name} takes {counted(len(inputs), 'input')}, not {len(arguments)}"
            )
        self._depth += 1
        try:
            results = self.scope(scope, dict(zip(inputs, arguments, strict=True)))
        except ModelError as error:  # weights that cannot be read
            _fail(Cause.UNSUPPORTED, str(error))
        finally:
            self._depth -= 1
        if any(result is None for result in results):
            _fail(Cause.INVALID, f"{name} returns a tensor of a branch that is not taken")
        return list(map(_operand, results))

    def _compute(self, node: Node, given: Sequence[Data]) -> Sequence[Array]:
        self._require_time()
        inputs = list(map(_operand, given))
        graph, runtime = self._graph, definition_of(node.dialect).runtime
        lack, inner = f"there is no built-in kernel for {node.op}", None
        if self._depth and node.references:
            _fail(Cause.UNSUPPORTED, f"each call sets an attribute of {node.label}")
        try:
            if (kernel := runtime.kernel(node, graph.info)) is not None:
                return kernel(node, inputs)
            if (caller := runtime.caller(node, graph)) is not None:
                return caller(node, inputs, self._call)
        except _FailedError as error:
            if error.failure.cause is not Cause.UNSUPPORTED:
                raise
            inner = error  # the engine may manage the call as a whole
        except EndlessError as error:
            _fail(Cause.UNSUPPORTED, str(error))
        except NotImplementedError as error:
            lack = reason_of(error, lack)
        except MemoryError:
            _fail(Cause.CRASHED, f"there is not enough memory for {node.op}")
        except Exception as error:  # numpy has many ways to refuse a wrong shape or type
            facts = (Fact.of(x.dtype, x.shape) for x in inputs if isinstance(x, np.ndarray))
            _fail(Cause.INVALID, f"{node.op} failed: {misfit(error, node, facts)}")
        if any(isinstance(data, list) for data in given):
            raise inner or _FailedError(Failure(Cause.UNSUPPORTED, lack))
        try:
            found = self._engine_of(node.dialect).run_node(graph, node, inputs, lack)
        except CrashError as error:
            _fail(Cause.CRASHED, str(error))
        if isinstance(found, Failure):
            raise inner or _FailedError(found)
        return found


def _operand(data: Data) -> Array:
    """A list of tensors stays one. Only the kernels of lists, and identities, are given any."""
    return cast(Array, data) if isinstance(data, list) else np.asarray(data)


def _fail(cause: Cause, message: str) -> NoReturn:
    raise _FailedError(Failure(cause, message))
