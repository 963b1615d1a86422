"""What is written on a value's link, or in its box."""

from __future__ import annotations

from typing import NamedTuple

from passlens.core.dialects import definition_of
from passlens.core.graph import Fact, Graph, Value
from passlens.core.graph.size_text import as_stated
from passlens.viewer.scene.captions import shape_text, shorten, value_text

_MAX_CHARACTERS = 26


class Label(NamedTuple):
    link: str = ""
    lines: tuple[str, ...] = ()


def readable(graph: Graph, value: Value, fact: Fact) -> Fact:
    outputs = graph[value.node].outputs
    return as_stated(fact, outputs[value.port].stated) if 0 <= value.port < len(outputs) else fact


def with_encoding(label: Label, graph: Graph, value: Value) -> Label:
    """With the scale and zero point of a tensor that states its own."""
    text = definition_of(graph[value.node].dialect).captions.encoding_label(graph.output(value))
    return label._replace(link=f"{label.link}\n{text}".strip()) if text else label


def shape_label(fact: Fact) -> Label:
    return Label(shape_text(fact))


def full_label(fact: Fact) -> Label:
    """With the type and a small value. On a link the value stands for its own shape."""
    shape = shape_text(fact) or "shape unknown"
    if fact.container:
        return Label(str(fact), (str(fact),))
    typed = shorten(shape if fact.dtype is None else f"{Fact(fact.dtype)} {shape}", _MAX_CHARACTERS)
    if value := shorten(value_text(fact), _MAX_CHARACTERS - 2):
        return Label(f"= {value}", (typed, f"= {value}"))
    return Label(shape, (typed,) if fact.data is None else (typed, "constant"))
