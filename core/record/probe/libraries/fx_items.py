"""The items that an FX graph is written as. Each is JSON, and `Weights` writes those with values.

| Kind | Encoding |
| --- | --- |
| input | The whole list of `{name, stated}`, since their order matters |
| output | The whole list of `{name, reads}` or, for a literal, `{name, value}` |
| node | `{name, domain, op, version, arguments, reads, outputs, metadata, bodies}` |
| weight | `{name, stated}`, with the tensor's bytes as the item's data |
| values | The same for a weight in a body, whose `name` is the key by which the body lists it |
| after | `[name, previous]`: a node's place in the program, which matters to writes in place |
| call | By an input's name, its `stated` in a call of the module |

`stated` is `[dtype, shape]` or null, and a symbolic size is text. An input that is itself a size
has that text as a third part. Calls and arguments are spelled as the torch dialect's `targets.py`
and `arguments.py` say, and `reads` has the name for each slot.
A body is `{inputs, weights, nodes, outputs}`.
"""

from __future__ import annotations

import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import torch

Plain = dict[str, Any]

_SCALARS = {"bool": "bool", "int": "int64", "float": "float64"}
_PUBLIC = ("operator", "torch", "torch.nn.functional", "torch.linalg", "torch.special", "torch.fft")
_GUARDS = "_guards_fn"
"""`ExportedProgram.module` adds a call of this, which only checks the sizes of the inputs."""
_NOT_SETTINGS = ("self", "device", "dtype")


class Scope:
    """Describes the nodes of one graph. `weight` is told of each tensor, by its name and path."""

    def __init__(
        self,
        find: Callable[[str], Any],
        weight: Callable[[str, str, Any], object],
        body: Callable[[str, Any], Plain],
    ) -> None:
        """`find` gives what a target names, and `body` describes the submodule at a path."""
        self._find, self._weight, self._body = find, weight, body

    def node(self, node: Any) -> Plain | None:
        """None if it is no operation, such as a weight or a port of another node."""
        if node.op == "get_attr":
            if isinstance(found := self._find(node.target), torch.Tensor):
                self._weight(node.name, node.target, found)
            return None
        if node.op in ("placeholder", "output") or _port_of(node) is not None:
            return None
        if node.op == "call_module" and node.target == _GUARDS and not node.users:
            return None
        call = _Call(self._find, self._body)
        if node.op == "call_module":
            target = self._layer(node, call)
        else:
            target = (
                ("Tensor", node.target, "") if node.op == "call_method" else _named(node.target)
            )
            call.take(_argument_names(node.target), node.args, node.kwargs)
        return {
            "name": node.name,
            **dict(zip(("domain", "op", "version"), target)),
            "arguments": call.arguments,
            "reads": call.reads,
            "outputs": _outputs(node),
            "metadata": _metadata(node.meta),
            "bodies": call.bodies,
        }

    def _layer(self, node: Any, call: _Call) -> tuple[str, str, str]:
        layer = self._find(node.target)
        if isinstance(layer, torch.fx.GraphModule):
            call.take((), (_Submodule(node.target), str(node.target), *node.args), node.kwargs)
            return "higher_order", "invoke_subgraph", ""
        if _is_sequence(layer) and len(node.args) == 1:
            call.take((), (None, node.target, *node.args), {})
            call.arguments["arg0"] = {"body": node.target}
            call.bodies[node.target] = self._sequence(node.target, layer)
            return "higher_order", "invoke_subgraph", ""
        call.take((), node.args, node.kwargs)
        return self._settings(node.target, layer, call)

    def _sequence(self, path: str, layers: Any) -> Plain:
        """A `Sequential` as a body, since passes often put one in the place of a layer."""
        graph = torch.fx.Graph()
        last = graph.placeholder("x")
        for name in layers._modules:
            last = graph.call_module(name, (last,))
        graph.output(last)
        return self._body(path, SimpleNamespace(graph=graph))

    def _settings(self, target: str, layer: Any, call: _Call) -> tuple[str, str, str]:
        if not isinstance(layer, torch.nn.Module):
            return "missing", str(target), ""
        kind: Any = type(layer)
        for name, tensor in _tensors_of(layer):
            path = f"{target}.{name}"
            # With a dot, it cannot be the name of a node.
            self._weight(path, path, tensor)
            call.arguments[name] = call.slot(path, "tensor")
        for name in _setting_names(kind):
            if name not in call.arguments and name in vars(layer):
                call.arguments[name] = call.plain(vars(layer)[name])
            elif name not in call.arguments and getattr(layer, name, 0) is None:
                call.arguments[name] = None
        is_standard = getattr(torch.nn, kind.__name__, None) is kind
        return "nn" if is_standard else kind.__module__, kind.__name__, ""


class _Submodule(str):
    """The path of a module that is an argument."""

    __slots__ = ()


class _Call:
    def __init__(self, find: Callable[[str], Any], body: Callable[[str, Any], Plain]) -> None:
        self.arguments: Plain = {}
        self.reads: list[str] = []
        self.bodies: dict[str, Plain] = {}
        self._find, self._body = find, body

    def take(self, names: tuple[str, ...], args: Iterable[Any], kwargs: Mapping[str, Any]) -> None:
        for at, value in enumerate(args):
            self.arguments[names[at] if at < len(names) else f"arg{at}"] = self.plain(value)
        for name, value in kwargs.items():
            self.arguments[name] = self.plain(value)

    def slot(self, name: str, kind: str) -> Plain:
        self.reads.append(name)
        return {kind: len(self.reads) - 1}

    def plain(self, value: Any) -> Any:
        if isinstance(value, _Submodule):
            self.bodies[value] = self._body(value, self._find(value))
            return {"body": value}
        if isinstance(value, torch.fx.Node):
            found = self._find(value.target) if value.op == "get_attr" else None
            if isinstance(found, torch.fx.GraphModule):
                return self.plain(_Submodule(value.target))
            if found is not None and not isinstance(found, torch.Tensor):
                return self.plain(found)
            return self.slot(tensor_name(value), _scalar_kind(_example(value)) or "tensor")
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, (list, tuple)):
            items = [self.plain(item) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": [[self.plain(key), self.plain(held)] for key, held in value.items()]}
        if isinstance(value, slice):
            return {"slice": [self.plain(end) for end in (value.start, value.stop, value.step)]}
        return _literal(value)


def _literal(value: Any) -> Any:
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return {"torch": str(value).removeprefix("torch.")}
    if isinstance(value, torch.device):
        return {"device": str(value)}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if value is ...:
        return {"ellipsis": None}
    if isinstance(value, torch._ops.OpOverload):
        return {"op": ".".join(_named(value))}
    for kind in (int, float, str):  # numpy's float64 and enums are among these
        if isinstance(value, kind):
            return kind(value)
    return {"unknown": f"<{getattr(value, '__name__', type(value).__name__)}>"}


def _is_sequence(layer: Any) -> bool:
    return getattr(type(layer), "forward", None) is torch.nn.Sequential.forward


def _tensors_of(layer: Any) -> list[tuple[str, Any]]:
    """`named_parameters` would list a tensor only once, though it has two names."""
    return [
        (f"{path}.{name}" if path else name, tensor)
        for path, module in layer.named_modules()
        for name, tensor in (*module._parameters.items(), *module._buffers.items())
        if tensor is not None
    ]


def input_of(node: Any) -> Plain:
    example = _example(node)
    if isinstance(example, torch.SymInt):
        return {"name": node.name, "stated": [_SCALARS["int"], [], str(example)]}
    return {"name": node.name, "stated": stated(example)}


def outputs_of(node: Any, names: Mapping[int, str]) -> list[Plain]:
    """The leaves of what a graph returns. Those that have no `names` are numbered."""
    leaves: list[Any] = []
    torch.fx.node.map_aggregate(node.args[0] if node.args else (), leaves.append)
    ends: list[Plain] = []
    for at, leaf in enumerate(leaves):
        number = at - sum(named < at for named in names)
        name = names.get(at) or (f"output_{number}" if number else "output")
        if isinstance(leaf, torch.fx.Node):
            ends.append({"name": name, "reads": tensor_name(leaf)})
        else:
            ends.append({"name": name, "value": leaf if leaf is None else _literal(leaf)})
    return ends


def stated(value: Any) -> list[Any] | None:
    if kind := _scalar_kind(value):
        return [_SCALARS[kind], []]
    if not isinstance(getattr(value, "dtype", None), torch.dtype):
        return None
    if getattr(value, "is_nested", False):
        return None
    # `int` would make a symbolic size static, and so change what is compiled.
    sizes = [size if type(size) is int else str(size) for size in value.shape]
    return [str(value.dtype).removeprefix("torch."), sizes]


def _example(node: Any) -> Any:
    """As export, Dynamo or `ShapeProp` leaves it."""
    meta = node.meta
    return meta.get("val", meta.get("example_value", meta.get("tensor_meta")))


def _scalar_kind(value: Any) -> str:
    kind = type(value).__name__.removeprefix("Sym").lower()
    return kind if kind in _SCALARS else ""


def has_several_results(node: Any) -> bool:
    if node.op == "call_module":
        module = resolve(node.graph.owning_module, node.target)
        last = next(iter(reversed(module.graph.nodes)), None) if hasattr(module, "graph") else None
        return last is not None and any(isinstance(a, (list, tuple)) for a in last.args[:1])
    if node.op != "call_function":
        return False
    if isinstance(node.target, torch._ops.OpOverload):
        return _returns_several(node.target)
    is_operator = isinstance(node.target, torch._ops.HigherOrderOperator)
    return is_operator and (bool(node.users) or isinstance(_example(node), (list, tuple)))


@functools.cache
def _returns_several(op: Any) -> bool:
    results = op._schema.returns
    return len(results) > 1 or any(str(each.type) == "List[Tensor]" for each in results)


def _ports(node: Any) -> dict[int, Any] | None:
    """The first `getitem` of each result, if the node's results are only ever taken one by one."""
    if not has_several_results(node) or not all(map(_is_getitem, node.users)):
        return None
    return {user.args[1]: user for user in sorted(node.users, key=str, reverse=True)}


def _is_getitem(node: Any) -> bool:
    if node.target is not operator.getitem or len(node.args) != 2:
        return False
    return (
        isinstance(node.args[0], torch.fx.Node) and type(node.args[1]) is int and node.args[1] >= 0
    )


def _port_of(node: Any) -> Any:
    ports = _ports(node.args[0]) if _is_getitem(node) else None
    return None if ports is None else ports[node.args[1]]


def tensor_name(node: Any) -> str:
    name: str = (_port_of(node) or node).name
    return name


def _outputs(node: Any) -> list[list[Any]]:
    example, ports = _example(node), _ports(node)
    schema = getattr(node.target, "_schema", None)
    if ports is None:
        is_void = schema is not None and not schema.returns and not node.users
        return [] if is_void else [[node.name, stated(example)]]
    examples = list(example) if type(example) in (list, tuple) else []
    count = max(len(examples), max(ports, default=0) + 1, len(schema.returns) if schema else 0)
    examples += [None] * (count - len(examples))
    return [
        [ports[at].name if at in ports else f"{node.name}_unused_{at}", stated(examples[at])]
        for at in range(count)
    ]


def _named(target: Any) -> tuple[str, str, str]:
    if isinstance(target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        domain, op, *overload = str(target).split(".")
        return domain, op, "".join(overload)
    if isinstance(target, torch._ops.HigherOrderOperator):
        return "higher_order", target.name(), ""
    name = getattr(target, "__name__", type(target).__name__)
    if hasattr(target, "_inductor_lowering_function"):
        return "inductor", name, ""
    if getattr(torch.Tensor, name, None) is target:
        return "Tensor", name, ""
    for domain in _PUBLIC:
        module = sys.modules[domain]
        for own in (name, name.partition("_")[2]):  # `torch.linalg.norm` is `linalg_norm`
            if vars(module).get(own) is target:
                return domain, own, ""
    return getattr(target, "__module__", None) or "unknown", name, ""


def _argument_names(target: Any) -> tuple[str, ...]:
    return _schema_names(target) if isinstance(target, torch._ops.OpOverload) else ()


@functools.cache
def _schema_names(op: Any) -> tuple[str, ...]:
    return tuple(each.name for each in op._schema.arguments if not each.kwarg_only)


@functools.cache
def _setting_names(kind: type[Any]) -> tuple[str, ...]:
    names = (*inspect.signature(kind.__init__).parameters, *getattr(kind, "__constants__", ()))
    return (*(name for name in dict.fromkeys(names) if name not in _NOT_SETTINGS), "training")


def _metadata(meta: Mapping[str, Any]) -> dict[str, str]:
    def spelled(kind: Any) -> str:
        return f"{kind.__module__}.{kind.__qualname__}" if isinstance(kind, type) else str(kind)

    modules = (meta.get("nn_module_stack") or {}).items()
    calls = ((key, *call) for key, call in modules if isinstance(call, tuple))
    found = {
        "stack_trace": str(meta.get("stack_trace") or ""),
        "nn_module_stack": ";".join(",".join(map(spelled, call)) for call in calls),
        "torch_fn": ";".join(map(str, meta.get("torch_fn") or ())),
    }
    return {key: text for key, text in found.items() if text}


def resolve(root: Any, path: Any) -> Any:
    """What a target names, or None."""
    for name in str(path).split("."):
        root = None if root is None else getattr(root, name, None)
    return root
