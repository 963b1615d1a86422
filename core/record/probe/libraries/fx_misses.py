"""Says how an FX node differs from what a pattern asks for.

A sentence names ops and no nodes, so that the same miss in every layer is one group.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType
from typing import Any, NamedTuple

from torch.fx import Node

_LONGEST = 60


class Miss(NamedTuple):
    """`nodes` are the one that differs, and then those that matched."""

    nodes: list[Node]
    reason: str

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(node.name for node in self.nodes))


def nodes_to_come_near(size: int) -> int:
    """How many ops of a user's pattern must match. Only of a small one does the root count."""
    return 1 if size <= 3 else 2


def op_name(target: Any) -> str:
    if isinstance(target, str) or hasattr(target, "_schema") or hasattr(target, "overloads"):
        return str(target).removesuffix(".default")
    return str(getattr(target, "__name__", type(target).__name__))


def op_of(node: Node) -> str:
    """A method has a dot, since a pattern of `torch.relu(x)` does not match `x.relu()`."""
    if node.op == "call_module" and (module := node.graph.owning_module) is not None:
        with suppress(AttributeError):
            return f"the {type(module.get_submodule(node.target)).__name__} {node.target}"
    kinds = {"placeholder": "an input", "get_attr": "a constant", "output": "the graph's output"}
    kinds["call_method"] = f".{node.target}()"
    return kinds.get(node.op) or op_name(node.target)


def argument_name(node: Node, key: int | str) -> str:
    """Such as `"eps" of aten.layer_norm`."""
    names = [key] if isinstance(key, str) else _parameters(node.target)[key : key + 1]
    name = f'"{names[0]}"' if names else f"args[{key}]"
    return f"{name} of {op_of(node)}"


def shown(value: object) -> str:
    if isinstance(value, Node):
        return (
            op_of(value)
            if value.op in ("placeholder", "get_attr")
            else f"the result of {op_of(value)}"
        )
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(shown, value))}]"
    text = repr(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def other_value(argument: str, found: object, wanted: str) -> str:
    return f"{argument} is {shown(found)}, not {wanted}"


def other_op(argument: str, found: object, wanted: str) -> str:
    if isinstance(found, Node) and found.op.startswith("call"):
        return f"{argument} comes from {op_of(found)}, not {wanted}"
    return other_value(argument, found, f"the result of {wanted}")


def other_arguments(node: Node, count: int, keywords: Iterable[str]) -> str:
    """The pattern gives `count` arguments by position, and these by name."""
    keywords = list(keywords)
    if len(node.args) > count:
        is_named = not {*keywords}.isdisjoint(_parameters(node.target)[count : count + 1])
        given = f"{argument_name(node, count)} is {shown(node.args[count])}"
        return f"{given}, where the pattern gives {'it by name' if is_named else 'no value'}"
    if len(node.args) < count:
        return f"{argument_name(node, len(node.args))} is not given by position, as in the pattern"
    if missing := [name for name in keywords if name not in node.kwargs]:
        return f"{argument_name(node, missing[0])} is not given, as it is in the pattern"
    if extra := [name for name in node.kwargs if name not in keywords]:
        given = f"{argument_name(node, extra[0])} is {shown(node.kwargs[extra[0]])}"
        return f"{given}, where the pattern gives no value"
    return f"the keywords of {op_of(node)} are in another order than the pattern's"


def refusal(check: CodeType) -> str:
    name = check.co_name
    return "its check said no" if name == "<lambda>" else f"its check, {name}, said no"


def other_users(node: Node, inside: list[Node], wanted: int | None = None) -> Miss:
    extra = [user for user in node.users if user not in inside]
    reason = f"{op_of(node)} is also used by {', '.join(dict.fromkeys(map(op_of, extra)))}"
    if wanted is not None and (wanted != 1 or not extra):
        count = len(node.users)
        reason = f"{op_of(node)} has {count} {'user' if count == 1 else 'users'}, not {wanted}"
    return Miss([node, *inside], reason)


def _parameters(target: Any) -> list[str]:
    if hasattr(target, "_schema"):
        return [argument.name for argument in target._schema.arguments]
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(target).parameters.values()
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return []
