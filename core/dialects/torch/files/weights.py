"""Parameters, buffers and constants: views of the storages in an archive."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from passlens.core.dialects.torch.files.archive import Archive, Member
from passlens.core.dialects.torch.files.values import DTYPES
from passlens.core.errors import ModelError, one_line
from passlens.core.graph import Array, Fact, Tensor
from passlens.core.graph.storage import Content, held_if_small
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError

FOLDERS = ("weights", "constants")
PICKLES = ("tensor", "custom_obj", "opaque_obj")
"""torch tells by the start of a file's name how to unpickle it."""

_PICKLED = "some weights are pickled, and passlens never unpickles"
_FAKE = "some weights were saved without their values, as fake tensors are"
_OLD = (
    "{} keeps its weights in a pickle, as torch did before 2.9, and passlens never unpickles; "
    'if you trust it, run `torch.export.save(torch.export.load(FILE), "new.pt2")` in a newer torch'
)
_COMPLEX_HALF_BYTES = 4


def config_path(folder: str, program: str) -> str:
    return f"data/{folder}/{program}_{folder}_config.json"


def contiguous(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(max(n, 1) for n in shape[at + 1 :]) for at in range(len(shape)))


@dataclass(frozen=True, slots=True)
class Stored:
    """A view of a storage, counted in elements. With `pickle`, the bytes are never looked into."""

    storage: Member
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    offset: int = 0
    pickle: str = ""

    @property
    def extent(self) -> slice:
        """The bytes from the first element to the last."""
        if self.pickle or not self.storage.content or 0 in self.shape:
            return slice(0, len(self.storage.content) if self.pickle else 0)
        width = DTYPES[self.dtype].itemsize if self.dtype in DTYPES else _COMPLEX_HALF_BYTES
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return slice(self.offset * width, (self.offset + last + 1) * width)

    def tensor(self) -> Tensor:
        dtype, extent = DTYPES.get(self.dtype), self.extent
        if math.prod(size or 1 for size in self.shape) > f.LARGEST // 16:
            raise DamageError("a weight's shape is too large")
        if self.pickle or (not self.storage.content and 0 not in self.shape):
            return Tensor(dtype, self.shape, _nothing, self, _PICKLED if self.pickle else _FAKE)
        if dtype is not None and extent.stop > len(self.storage.content):
            problem = "some weights hold fewer bytes than their shapes need"
            return Tensor(dtype, self.shape, _nothing, problem=problem)
        content = held_if_small(self.storage.content[extent])
        repeats = dtype is not None and math.prod(self.shape) * dtype.itemsize > len(content)
        return Tensor(
            dtype,
            self.shape,
            lambda: self._load(content),
            self,
            compact=repeats,
            external=content,
            strided=self.strides != contiguous(self.shape),
        )

    def _load(self, content: Content) -> Array:
        if (dtype := DTYPES.get(self.dtype)) is None:
            raise ModelError("numpy cannot hold a weight of this type")
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        pairs = zip(self.shape, self.strides, strict=True)
        steps = [step * dtype.itemsize if size > 1 else 0 for size, step in pairs]
        return np.asarray(np.ndarray(self.shape, dtype, bytes(content), 0, steps), order="C")


def axis_order(tensor: Tensor | None) -> list[int] | None:
    """A weight's axes by falling stride, if they lie otherwise than in its array."""
    if tensor is None or not isinstance(stored := tensor.origin, Stored):
        return None
    order = sorted(range(len(stored.strides)), key=lambda axis: -stored.strides[axis])
    return None if order == sorted(order) else order


class Weights:
    """Finds weights by their names in the module. Tied ones are one `Tensor`."""

    def __init__(self, archive: Archive, program: str) -> None:
        self._archive = archive
        self._is_old = config_path(FOLDERS[0], program) not in archive.members and (
            not program or f"data/weights/{program}.pt" in archive.members
        )
        self._entries: dict[str, tuple[str, Any]] = {
            name: (folder, entry)
            for folder in (() if self._is_old else reversed(FOLDERS))
            for name, entry in archive.json(config_path(folder, program))["config"].items()
        }
        self._storages: dict[str, Member] = {}
        self._tensors: dict[Stored, Tensor] = {}

    def tensor(self, name: str, stated: Fact | None) -> Tensor:
        problem = f"{self._archive.path.name} lacks the weight {one_line(name, 80)}"
        if self._is_old:
            problem = _OLD.format(self._archive.path.name)
        elif name in self._entries and (stored := self._stored(*self._entries[name])):
            if stored not in self._tensors:
                self._tensors[stored] = stored.tensor()
            return self._tensors[stored]
        shape = stated.shape.static if stated and stated.shape else None
        return Tensor(stated.dtype if stated else None, shape or (), _nothing, problem=problem)

    def _stored(self, folder: str, entry: Any) -> Stored | None:
        file = f.text(entry["path_name"])
        if (path := f"data/{folder}/{file}") not in self._archive.members:
            return None
        if path not in self._storages:
            self._storages[path] = self._archive.member(path)
        storage, meta = self._storages[path], entry.get("tensor_meta")
        if entry["use_pickle"]:
            pickle = next(filter(file.startswith, PICKLES), PICKLES[0])
            dtype, shape = (f.natural(meta["dtype"]), _ints(meta["sizes"])) if meta else (0, ())
            return Stored(storage, dtype, shape, pickle=pickle)
        (offset,) = _ints([meta["storage_offset"]])
        shape, strides = _ints(meta["sizes"]), _ints(meta["strides"])
        return Stored(storage, f.natural(meta["dtype"]), shape, strides, offset)


def _ints(sizes: Any) -> tuple[int, ...]:
    return tuple(f.natural(size["as_int"]) for size in sizes)


def _nothing() -> Array:
    return np.empty(0)
