"""Hears of edits to a plain list or dict that is an attribute, such as `graph.nodes`.

If only its owner holds the container, it is swapped for one that reports its edits. If the program
holds it too, a swap would part the two, so every use of the attribute is taken as a possible edit.
"""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

_LIST_EDITS = "__setitem__ __delitem__ __iadd__ append extend insert remove pop clear sort reverse"
_DICT_EDITS = "__setitem__ __delitem__ __ior__ update setdefault pop popitem clear"


def _reporting(base: Any, edits: str) -> type:
    def reported(name: str) -> Callable[..., Any]:
        def edit(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self.attribute is not None:
                self.attribute.edited(self.owner)
            return getattr(base, name)(self, *args, **kwargs)

        return edit

    def get_item(self: Any, key: object) -> Any:
        value = base.__getitem__(self, key)
        if type(value) is list and self.attribute is not None:  # as in attrs["pads"][0] = 1
            self.attribute.exposed(self.owner)
        return value

    def reduce(self: Any, protocol: int) -> Any:
        return (base, (), None, iter(self)) if base is list else (base, (), None, None, pairs(self))

    def pairs(self: Any) -> Any:
        return iter(self.items())

    members: dict[str, Any] = {name: reported(name) for name in edits.split()}
    members.update(attribute=None, owner=0, __reduce_ex__=reduce)
    if base is not list:
        members["__getitem__"] = get_item
    return type(base.__name__, (base,), members)


_REPORTING: dict[type, type] = {
    list: _reporting(list, _LIST_EDITS),
    dict: _reporting(dict, _DICT_EDITS),
    OrderedDict: _reporting(OrderedDict, _DICT_EDITS),
}


class ContainerAttribute:
    """A descriptor. Its callbacks are given the id of the container's owner."""

    def __init__(
        self,
        name: str,
        is_watched: Callable[[int], bool],
        edited: Callable[[int], None],
        exposed: Callable[[int], None],
    ) -> None:
        self._name, self._is_watched = name, is_watched
        self.edited, self.exposed = edited, exposed

    def __get__(self, owner: Any, kind: object = None) -> Any:
        try:
            value = owner.__dict__[self._name]
        except (KeyError, AttributeError):
            raise AttributeError(self._name) from None
        key = id(owner)
        is_ours = getattr(value, "attribute", None) is self and value.owner == key
        if is_ours or not self._is_watched(key):
            return value
        del value
        if sys.getrefcount(owner.__dict__[self._name]) > 2:  # the owner's, and that of the call
            self.exposed(key)
            return owner.__dict__[self._name]
        value = owner.__dict__[self._name]
        if type(value) in _REPORTING:
            value = owner.__dict__[self._name] = _REPORTING[type(value)](value)
        if type(value) in _REPORTING.values():
            value.attribute, value.owner = self, key
        return value

    def __set__(self, owner: Any, value: object) -> None:
        owner.__dict__[self._name] = value

    def __delete__(self, owner: Any) -> None:
        del owner.__dict__[self._name]
