"""Writes the tensors of an FX graph, reading each again only if it may have changed."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from ..log import Log
from .fx_items import stated

_CHEAP_ELEMENTS = 1 << 18
"""A write through `.data` leaves no mark, so a tensor of this size is read rather than trusted."""


class Written(NamedTuple):
    """`key` is equal for equal values, if it was asked for."""

    stamp: tuple[int, ...]
    item: int
    key: str


class Weights:
    """It keeps no tensor alive, nor a weak reference, which `swap_tensors` would refuse."""

    def __init__(self) -> None:
        self.written: dict[str, Written] = {}
        self.state: set[int] = set()
        """The ids of tensors that the model writes as it runs. Such changes are no rewrites."""
        self._due: set[str] = set()

    def doubt(self, name: str, tensor: Any, *, surely: bool) -> bool:
        """Whether the tensor will be read again."""
        if name not in self.written or not isinstance(tensor, torch.Tensor):
            return False
        if id(tensor) in self.state:
            return False
        is_cheap = _has_values(tensor) and tensor.numel() <= _CHEAP_ELEMENTS
        if surely or is_cheap or self.written[name].stamp != stamp(tensor):
            self._due.add(name)
        return name in self._due

    def write(self, log: Log, name: str, tensor: Any, *, in_body: bool) -> Written:
        if name in self._due or name not in self.written:
            self._due.discard(name)
            own = _in_memory(tensor)
            data = b"" if own is None else _bytes_of(own)
            key = f"{name}#{log.item('data', b'', data)}" if in_body else name
            encoded = json.dumps({"name": key, "stated": stated(tensor)}).encode()
            item = log.item("values" if in_body else "weight", encoded, data)
            self.written[name] = Written(stamp(tensor), item, key)
        return self.written[name]


@contextmanager
def unobserved() -> Iterator[None]:
    """The program may be tracing, or faking, every call that is made on a tensor."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def stamp(tensor: Any) -> tuple[int, ...]:
    if not _has_values(tensor):
        return (id(tensor),)
    return id(tensor), tensor.data_ptr(), 0 if tensor.is_inference() else tensor._version


def _has_values(tensor: Any) -> bool:
    """A subclass, such as a fake or a sharded tensor, would run its own code to give them."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided:
        return False
    is_wrapped = torch._is_functional_tensor(tensor) or not torch._C._has_storage(tensor)
    return not (is_wrapped or tensor.is_meta or tensor.is_quantized or tensor.is_nested)


def _in_memory(tensor: Any) -> Any:
    if not _has_values(tensor) or not tensor.numel():
        return None
    with torch.no_grad():
        return tensor.cpu().resolve_conj().resolve_neg().contiguous()


def _bytes_of(tensor: Any) -> Any:
    """A view, which needs no numpy. The caller keeps the tensor alive."""
    size = tensor.numel() * tensor.element_size()
    return (ctypes.c_char * size).from_address(tensor.data_ptr())
