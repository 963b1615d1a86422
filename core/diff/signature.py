"""What a node is, whatever it is called and however the file spells it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from passlens.core.dialects import definition_of
from passlens.core.dialects.native import owner_of
from passlens.core.graph import Kind, Node, Opaque, Tensor


def signature(node: Node, opsets: Mapping[str, int]) -> Hashable:
    """Equal for two nodes that compute the same from the same inputs."""
    meanings = tuple(map(definition_of(node.dialect).native.tensor_meaning, node.outputs))
    return (_stored_form(node, opsets), meanings) if any(meanings) else _stored_form(node, opsets)


def _stored_form(node: Node, opsets: Mapping[str, int]) -> Hashable:
    if node.kind is Kind.CONSTANT:
        return node.native if node.data is None else _key(node.data)
    if node.kind not in (Kind.OP, Kind.FUNCTION):
        return () if node.scope else _interface(node)
    native = definition_of(node.dialect).native
    attrs = {name: _key(value) for name, value in native.significant_attrs(node, opsets).items()}
    return node.version, len(node.outputs), tuple(sorted(attrs.items()))


def _interface(node: Node) -> Hashable:
    """Tools restate the outputs' shapes and the names of free sizes, which changes no result."""
    stated = node.outputs[0].stated if node.outputs and node.kind is Kind.INPUT else None
    if stated is None:
        return node.name
    sizes = stated.shape and tuple(size if isinstance(size, int) else -1 for size in stated.shape)
    return node.name, str(stated.dtype), sizes, stated.container, _key(node.data)


def _key(value: object) -> Hashable:
    if isinstance(value, Tensor):
        return value.dtype, value.shape, value.digest if value.readable else _stored(value)
    if isinstance(value, Opaque):
        return value.data
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    return repr(value)  # so that NaN equals itself, and -0.0 is not 0.0


def _stored(tensor: Tensor) -> Hashable:
    """What the file holds for a constant that numpy cannot hold, or that is too large to expand."""
    owner = None if tensor.problem else owner_of(tensor)
    return owner.native.fingerprint(tensor.origin) if owner else None
