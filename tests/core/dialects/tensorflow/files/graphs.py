"""Small GraphDefs as text, and a way to edit and save them."""

from collections.abc import Callable
from pathlib import Path

from tensorboard.compat.proto.graph_pb2 import GraphDef

from passlens.core.formats import read_model, write_model
from passlens.core.graph import Graph, Kind
from passlens.core.rewrite import Edit
from passlens.core.rewrite.views import NodeView
from passlens.core.rewrite.workspace import Workspace


def node(name: str, op: str, *inputs: str, **attrs: str) -> str:
    wires = " ".join(f'input: "{each}"' for each in inputs)
    fields = " ".join(f'attr {{ key: "{key}" value {{ {text} }} }}' for key, text in attrs.items())
    return f'node {{ name: "{name}" op: "{op}" {wires} {fields} }}\n'


def dims(*sizes: int) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def placeholder(name: str, *sizes: int) -> str:
    return node(name, "Placeholder", dtype="type: DT_FLOAT", shape=f"shape {{ {dims(*sizes)} }}")


def const(name: str, dtype: str, sizes: tuple[int, ...], values: str, *inputs: str) -> str:
    tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims(*sizes)} }} {values} }}"
    return node(name, "Const", *inputs, dtype=f"type: {dtype}", value=tensor)


def open_text(folder: Path, *parts: str, outputs: tuple[str, ...] = ()) -> Graph:
    path = folder / "model.pbtxt"
    path.write_text("".join(parts), encoding="utf-8")
    return read_model(path, outputs)


def named(graph: Graph, name: str):
    return next(n for n in graph if n.name == name and n.kind is not Kind.OUTPUT)


def rewrite(graph: Graph, anchor: str, change: Callable) -> Workspace:
    """Call `change(edit, view)`, where `view` finds a node by name, and apply the edit."""
    space = Workspace(graph)

    def view(name: str) -> NodeView:
        return NodeView(space, named(graph, name))

    edit = Edit(space, view(anchor))
    change(edit, view)
    space.apply(edit.delta())
    return space


def saved(space: Workspace, folder: Path):
    """The NodeDefs of the saved graph by name, and the notes."""
    notes = write_model(space.graph, folder / "out.pb", space.facts)
    protos = GraphDef.FromString((folder / "out.pb").read_bytes()).node
    by_name = {proto.name: proto for proto in protos}
    assert len(by_name) == len(protos)
    return by_name, notes
