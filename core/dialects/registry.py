"""Finds a dialect's definition by its name: a built-in one, or an installed package's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from passlens.core.errors import UsageError, one_line

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from passlens.core.dialects.definition import DialectDefinition

ENTRY_POINTS = "passlens.dialects"
BUILT_IN = {
    "onnx": "passlens.core.dialects.onnx.definition:Onnx",
    "tensorflow": "passlens.core.dialects.tensorflow.definition:TensorFlow",
    "openvino": "passlens.core.dialects.openvino.definition:OpenVino",
    "torch": "passlens.core.dialects.torch.definition:Torch",
    "tflite": "passlens.core.dialects.tflite.definition:Tflite",
}
GRAPH_FORMATS = ("onnx", "tensorflow", "openvino")
"""The dialects that say how to spell the nodes that conversion, merging and fusion make."""


class DialectError(UsageError):
    """A dialect is not installed, or its package is broken."""


def is_registered(name: str) -> bool:
    """Imports nothing, so the name may come from a stranger's file."""
    return name in BUILT_IN or name in _installed()


@cache
def definition_of(dialect: str) -> DialectDefinition:
    if dialect in BUILT_IN:
        definition: DialectDefinition = resolve_name(BUILT_IN[dialect])()
        return definition
    if dialect not in _installed():
        raise DialectError(f"the dialect {one_line(ascii(str(dialect)), 40)} is not installed")
    return _loaded(_installed()[dialect])


def definitions() -> Iterator[DialectDefinition]:
    """The built-in ones come first, so a search that ends among them imports no package.

    A broken package is passed over here, and reported when its dialect is wanted.
    """
    yield from map(definition_of, BUILT_IN)
    for name in _installed():
        try:
            yield definition_of(name)
        except DialectError:
            continue


def broken_packages() -> Iterator[DialectError]:
    for name in _installed():
        try:
            definition_of(name)
        except DialectError as error:
            yield error


@cache
def _installed() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    found = {point.name: point for point in entry_points(group=ENTRY_POINTS)}
    return {name: found[name] for name in sorted(found) if name not in BUILT_IN}


def _loaded(point: EntryPoint) -> DialectDefinition:
    from passlens.core.dialects.definition import DialectDefinition

    what = f'the dialect "{point.name}" ({point.value})'
    try:
        definition = point.load()()
    except Exception as error:  # somebody else's code
        cause = f"{type(error).__name__}: {one_line(error)}"
        raise DialectError(f"{what} cannot be loaded: {cause}") from error
    if not isinstance(definition, DialectDefinition) or definition.name != point.name:
        raise DialectError(f'{what} must be a DialectDefinition whose name is "{point.name}"')
    return definition
