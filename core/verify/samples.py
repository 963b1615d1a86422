"""The inputs that checks run on.

There are two seeded samples. Each symbol has a size of its own, which is odd in the second.

- Floats are signed and include zeros. The second sample is wider, mostly negative, and has a row of
  zeros. From 8 elements on, it also has a value above 6.
- Integers are from -4 to 8, and those that index a table span it. One named like a mask is all
  ones, with a last 0 in the second sample. A boolean switch is tried both ways.
- If the model rejects the inputs, it gets sizes shared along each axis, integers of 0 and 1, equal
  sizes, even ones, larger ones and at last the smallest.
"""

from __future__ import annotations

import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from pathlib import Path

import numpy as np

from passlens.core.dialects import definition_of
from passlens.core.dialects.native import SizeRange
from passlens.core.errors import UsageError, one_line, unknown_name
from passlens.core.graph import UNKNOWN, Array, Dim, DType, Fact, Graph, Node, Shape, Value
from passlens.core.graph.dims import evaluate, name_of
from passlens.core.graph.ends import find_input, model_inputs
from passlens.core.verify.compare import is_float
from passlens.core.verify.indices import valid_indices
from passlens.core.verify.tolerance import Tolerance

MAX_INPUT_ELEMENTS = 1 << 28
BUDGET = 512 << 20
_MOST_SIZES = 16
_FEW = 8
"""With fewer elements, the second sample cannot spare any for special values."""
_PEAK = 7.3
"""Past the bounds of Relu6 and HardSwish, which a small tensor would seldom reach by chance."""


@dataclass(frozen=True)
class Settings:
    """`feeds` are real inputs by name, `dims` fixes symbolic sizes, and `budget` is in bytes."""

    feeds: Mapping[str, Array] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    budget: int = BUDGET
    tolerance: Tolerance | None = None

    @classmethod
    def of(
        cls, graph: Graph, feeds: str | Path | Mapping[str, Array] | None, dims: Mapping[str, int]
    ) -> Settings:
        """Raises UsageError unless they suit the model."""
        arrays = read_feeds(Path(feeds)) if isinstance(feeds, str | Path) else dict(feeds or {})
        bind_feeds(graph, arrays)
        check_dims(graph, dims)
        return cls({name: arrays[name] for name in _fed_inputs(graph, arrays)}, dict(dims))


class Integers(Enum):
    """What integer inputs hold, from the most searching to the most likely to be valid."""

    SIGNED = auto()
    BITS = auto()
    ONES = auto()


class Floats(Enum):
    USUAL = auto()
    POSITIVE = auto()  # between 0 and 1, where a Log, a Sqrt and an Asin are all defined
    LARGE = auto()  # in the hundreds, past most thresholds


class Sizes(Enum):
    """Which dynamic dimensions get a size of their own."""

    BY_SYMBOL = auto()
    BY_AXIS = auto()  # inputs often have to agree along an axis that each names differently
    ALIKE = auto()


@dataclass(frozen=True, slots=True)
class Recipe:
    """Sizes for the dynamic dimensions, by what they seem to be. Further ones keep their parity."""

    batch: int
    image: int
    other: int
    integers: Integers = Integers.SIGNED
    sizes: Sizes = Sizes.ALIKE
    floats: Floats = Floats.USUAL


RECIPES = (
    (
        Recipe(1, 32, 6, sizes=Sizes.BY_SYMBOL),
        Recipe(1, 32, 6, sizes=Sizes.BY_AXIS),
        Recipe(1, 32, 6, Integers.BITS, Sizes.BY_AXIS),
        Recipe(1, 32, 5),
        Recipe(1, 32, 5, Integers.BITS),
        Recipe(2, 64, 64, Integers.BITS),
        Recipe(1, 224, 512, Integers.ONES),
        *(Recipe(size, size, size) for size in (1, 2, 3, 4)),
    ),
    (
        Recipe(3, 33, 7, sizes=Sizes.BY_SYMBOL),
        Recipe(3, 33, 7, sizes=Sizes.BY_AXIS),
        Recipe(3, 33, 7, Integers.BITS, Sizes.BY_AXIS),
        Recipe(3, 33, 7),
        Recipe(3, 64, 8, sizes=Sizes.BY_AXIS),
        Recipe(3, 64, 8),
        Recipe(3, 64, 8, Integers.BITS),
        Recipe(1, 65, 9, Integers.BITS, Sizes.BY_AXIS),
        Recipe(1, 64, 8, Integers.BITS),
        Recipe(4, 32, 5, Integers.BITS),
        Recipe(2, 224, 512, Integers.ONES),
    ),
)
"""For each of the two samples, what to try until the model runs."""


@dataclass
class Generator:
    """Makes seeded tensors that agree with the facts about them, and with each other's sizes."""

    recipe: Recipe
    seed: int
    dims: Mapping[str, int]
    ranges: Mapping[str, SizeRange] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)
    _drawn: dict[object, int] = field(default_factory=dict)

    def tensor(self, fact: Fact, name: str) -> Array:
        if fact.const is not None:
            return fact.const
        dtype: DType = np.dtype("float32") if fact.dtype is None else fact.dtype
        listed = Shape([UNKNOWN, 4]) if fact.shape is None else fact.shape
        shape = [self._size(size, axis, len(listed)) for axis, size in enumerate(listed)]
        if fact.symbolic:
            return np.array([self._size(size, 1, 2) for size in fact.symbolic], dtype).reshape(
                shape
            )
        if min(shape, default=0) < 0 or np.prod(shape, dtype=float) > MAX_INPUT_ELEMENTS:
            raise UsageError(f'cannot make a tensor of shape {Shape(shape)} for "{name}"')
        rng = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        if dtype.kind == "O":
            return np.array(rng.choice([b"", b"a", b"b c"], shape), object)
        if dtype.kind == "b" and np.prod(shape) == 1:  # a switch is tried both ways
            return np.full(shape, self.seed % 2 == 0)
        if "mask" in name.lower() and not is_float(dtype):
            return self._mask(shape).astype(dtype)
        if is_float(dtype):
            values = self._floats(rng, shape)
            if dtype == np.float64:  # with digits that a detour through float32 would lose
                values = np.asarray(values * rng.uniform(1, 1 + 1e-6, shape))
            return values.astype(dtype)
        low, high = {Integers.SIGNED: (-4, 9), Integers.BITS: (0, 2), Integers.ONES: (1, 2)}[
            Integers.BITS if dtype.kind == "b" else self.recipe.integers
        ]
        return np.asarray(rng.integers(low * (dtype.kind == "i"), high, shape)).astype(dtype)

    def _mask(self, shape: list[int]) -> Array:
        mask = np.ones(shape)
        if self.seed and self.recipe.integers is Integers.SIGNED and mask.size and shape[-1:] > [1]:
            mask.reshape(-1)[-1] = 0  # one padded token shows a mask that is dropped
        return mask

    def _floats(self, rng: np.random.Generator, shape: list[int]) -> Array:
        if self.recipe.floats is Floats.LARGE:
            return np.asarray(rng.normal(0, 30 + 270 * self.seed, shape))
        if self.recipe.floats is Floats.POSITIVE:
            return np.asarray(rng.uniform(0.05, 0.95, shape))
        values = np.asarray(rng.standard_normal(shape, np.float32) * (1 + 2 * self.seed))
        if values.size > 1:
            # The second sample is mostly negative, as a window of negatives shows a wrong padding.
            values -= 2 * self.seed
            if not self.seed or values.size >= _FEW:
                values[rng.random(shape) < 0.1] = 0
                values.reshape(-1)[0] = 0
        if self.seed and values.size >= _FEW:
            values.reshape(-1)[-1] = _PEAK
        if self.seed and len(shape) > 1 and values.size > shape[-1]:
            values.reshape(-1, shape[-1])[0] = 0  # a whole row, for what is divided by a norm
        return values

    def _size(self, size: Dim, axis: int, rank: int) -> int:
        recipe = self.recipe
        usual = recipe.batch if axis == 0 else recipe.image if rank > 3 else recipe.other

        def draw(name: str) -> int:
            by_symbol = name and recipe.sizes is Sizes.BY_SYMBOL
            return self._unused(name if by_symbol else (axis, usual), usual)

        return draw("") if size == UNKNOWN else evaluate(size, lambda name: self._named(name, draw))

    def _unused(self, key: object, usual: int) -> int:
        if self.recipe.sizes is Sizes.ALIKE:
            return usual
        if key not in self._drawn:
            # A network that halves its image five times wants multiples of 32.
            step = 32 if usual % 32 == 0 else 2
            sizes = range(usual, usual + step * _MOST_SIZES, step)
            taken = {*self._drawn.values(), *self.dims.values()}
            self._drawn[key] = next((size for size in sizes if size not in taken), usual)
        return self._drawn[key]

    def _named(self, name: str, draw: Callable[[str], int]) -> int:
        if name in self.dims:
            return self.dims[name]
        # Decoders spell out, in a name, that the mask covers the cache and the new tokens.
        summed = "past_sequence_length+sequence_length" if name == "total_sequence_length" else name
        if len(terms := re.split(r"\s*\+\s*", summed)) > 1 and re.fullmatch(r"[\w+ ]+", summed):
            return sum(int(t) if t.isdecimal() else self._named(t, draw) for t in terms)
        if name not in self._sizes:
            self._sizes[name] = self.ranges.get(name, SizeRange()).nearest(draw(name))
        return self._sizes[name]


def read_feeds(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
            return {name: np.asarray(stored[name]) for name in stored}
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"{path} is not a file from numpy.savez: {one_line(error)}") from error


def bind_feeds(graph: Graph, feeds: Mapping[str, Array]) -> dict[int, Array]:
    """Key the feeds by input node, in that input's type, or say what is wrong with them."""
    bound = {}
    for name, node in _fed_inputs(graph, feeds).items():
        array = np.asarray(feeds[name])
        stated = node.outputs[0].stated or Fact()
        if stated.shape is not None and not _fits(stated.shape, array.shape):
            raise UsageError(f'the feed "{name}" is {Shape(array.shape)}, not {stated.shape}')
        if stated.dtype is not None and stated.dtype != array.dtype:
            numbers = array.dtype.kind in "biuf" and stated.dtype.kind != "O"
            text = array.dtype.kind in "SU" and stated.dtype.kind == "O"
            exact = numbers and np.array_equal(array.astype(stated.dtype), array)
            if not (text or exact or (numbers and is_float(stated.dtype))):
                raise UsageError(f'the feed "{name}" is {array.dtype}, not {stated.dtype}')
            array = (np.char.encode(array) if array.dtype.kind == "U" else array).astype(
                stated.dtype
            )
        bound[node.id] = array
    return bound


def _fed_inputs(graph: Graph, names: Iterable[str]) -> dict[str, Node]:
    """Once every input is fed, another name is no typing mistake: it holds labels, or the like."""
    found, mistakes = {}, []
    for name in names:
        try:
            found[name] = find_input(graph, name)
        except UsageError as error:
            mistakes.append(error)
    fed = {node.id for node in found.values()}
    if mistakes and not (fed and fed >= {node.id for node in model_inputs(graph)}):
        raise mistakes[0]
    return found


def size_ranges(graph: Graph) -> Mapping[str, SizeRange]:
    return definition_of(graph.info.format).native.size_ranges(graph.info)


def _axes_by_name(graph: Graph) -> str:
    """An exporter may have renamed the user's dimensions, as torch does to `s23`."""
    places: dict[str, str] = {}
    for node in model_inputs(graph):
        stated = node.outputs[0].stated
        for axis, size in enumerate((stated and stated.shape) or ()):
            if not isinstance(size, int) and (name := name_of(size)):
                places.setdefault(name, f"{name} is axis {axis} of {node.label}")
    return f" ({one_line(', '.join(places.values()), 200)})" if places else ""


def check_dims(graph: Graph, dims: Mapping[str, int]) -> None:
    shapes = (n.outputs[0].stated.shape for n in model_inputs(graph) if n.outputs[0].stated)
    names = {name_of(s) or "" for shape in shapes for s in shape or () if not isinstance(s, int)}
    ranges = size_ranges(graph) if dims else {}
    for name in dims.keys() - names - ranges.keys():
        raise UsageError(f"{unknown_name('dimension', name, names)}{_axes_by_name(graph)}")
    for name in dims.keys() & ranges.keys():
        if (bound := ranges[name].nearest(dims[name])) != dims[name]:
            side = "most" if bound < dims[name] else "least"
            raise UsageError(f'the model takes "{name}" to be at {side} {bound}, not {dims[name]}')


def candidates(
    graph: Graph,
    facts: Callable[[Value], Fact],
    sample: int,
    feeds: Mapping[int, Array],
    dims: Mapping[str, int],
) -> Iterator[dict[Value, Array]]:
    """Inputs to try for the first or the second sample, best first."""
    inputs = model_inputs(graph)
    shapes = {node.id: facts(Value(node.id)).shape or Shape() for node in inputs}
    given = [feeds] if sample == 0 and feeds else list(_resized(shapes, feeds, dims))
    plans = [(fed, Recipe(1, 32, 5, Integers.BITS), dims) for fed in given]
    ranges = size_ranges(graph)
    if not feeds or sample > 0:
        drawing = [(dict[int, Array](), recipe, dims) for recipe in RECIPES[sample]]
        # Sizes that are known to fit may be large, so small ones get the first tries.
        if examples := {name: r.example for name, r in ranges.items() if r.example is not None}:
            drawing[3:3] = [({}, recipe, {**examples, **dims}) for recipe in RECIPES[sample][1:3]]
        plans += drawing
    tried: list[dict[Value, Array]] = []
    for fed, recipe, fixed in plans:
        pairs = (pair for node in fed for pair in zip(shapes[node], fed[node].shape, strict=False))
        seen = {
            name: n for size, n in pairs if not isinstance(size, int) and (name := name_of(size))
        }
        generator, tensors = Generator(recipe, sample, {**fixed, **seen}, ranges), {}
        for node in inputs:
            value, fact = Value(node.id), facts(Value(node.id))
            if node.id in fed:
                tensors[value] = fed[node.id]
            elif (
                node.data is not None
                and node.data.readable
                and (sample == 0 or not is_float(node.data.array.dtype))
            ):
                tensors[value] = node.data.array
            elif not fact.container:
                drawn = generator.tensor(fact, node.label)
                tensors[value] = valid_indices(graph, facts, value, drawn, sample)
        if not any(all(np.array_equal(old[v], tensors[v]) for v in old) for old in tried):
            tried.append(tensors)
            yield tensors


def _fits(shape: Shape, sizes: tuple[int, ...]) -> bool:
    pairs = zip(shape, sizes, strict=False)
    return len(shape) == len(sizes) and all(a == b for a, b in pairs if isinstance(a, int))


def _resized(
    shapes: Mapping[int, Shape], feeds: Mapping[int, Array], dims: Mapping[str, int]
) -> Iterator[dict[int, Array]]:
    """The feeds at other sizes. Doubling the batch and halving the rest costs the least."""
    named: dict[Dim, int] = {}
    for batch, rest, odd in ((2, 0.5, True), (2, 0.5, False), (2, 1, False), (1, 2, False)):
        resized, lengths = {}, dict[tuple[int, int], int]()
        for node, array in feeds.items():
            for axis, (size, fed) in enumerate(zip(shapes[node], array.shape, strict=False)):
                if fed and not isinstance(size, int) and name_of(size) not in dims:
                    length = math.ceil(fed * (batch if axis == 0 or fed == 1 else rest))
                    if odd:
                        own = next(n for n in count(length | 1, 2) if n not in lengths.values())
                        length = lengths.setdefault((axis, fed), own)
                        length = named.setdefault(size, length) if name_of(size) else length
                    array = np.take(array, range(length), axis, mode="wrap")
            resized[node] = array
        if any(resized[node].shape != feeds[node].shape for node in feeds):
            yield resized
