"""Calls, branches and loops, which run functions of the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from passlens.core.dialects.kernels import Caller, EndlessError, RunFunction
from passlens.core.dialects.tensorflow.functions import functions_in
from passlens.core.graph import Array, Node
from passlens.core.limits import MAX_ITERATIONS

ENDLESS = f"a loop did not end in {MAX_ITERATIONS:,} iterations"


def call_by_op(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    """A node may have a function's name for its op."""
    return run(node.op, inputs)


def _call(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    return run(functions_in(node, "f")[0], inputs)


def is_true(condition: Array) -> bool:
    """A condition that is no scalar holds if it has any elements."""
    return bool(condition.size if condition.ndim else condition.item())


def _if(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    branch = "then_branch" if is_true(inputs[0]) else "else_branch"
    return run(functions_in(node, branch)[0], inputs[1:])


def _case(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    branches, index = functions_in(node, "branches"), inputs[0].item()
    return run(branches[index if 0 <= index < len(branches) else -1], inputs[1:])


def _while(node: Node, inputs: Sequence[Array], run: RunFunction) -> Sequence[Array]:
    test, body = functions_in(node, "cond")[0], functions_in(node, "body")[0]
    for _ in range(MAX_ITERATIONS + 1):
        if not is_true(run(test, inputs)[0]):
            return inputs
        inputs = run(body, inputs)
    raise EndlessError(ENDLESS)


def assertion(node: Node, inputs: Sequence[Array]) -> Sequence[Array]:
    """A function runs all its nodes, even those that give nothing."""
    if not inputs[0].all():
        raise ValueError("its condition does not hold")
    return []


CALLERS: Mapping[str, Caller] = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), _call),
    **dict.fromkeys(("If", "StatelessIf"), _if),
    **dict.fromkeys(("Case", "StatelessCase"), _case),
    **dict.fromkeys(("While", "StatelessWhile"), _while),
}
