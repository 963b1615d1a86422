"""How far each stored weight is from the original."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from passlens.core.accuracy.causes import OUTLIER
from passlens.core.accuracy.noise import Noise
from passlens.core.accuracy.pairing import Counterpart, Pairing, WeightPair
from passlens.core.accuracy.report import WeightError
from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Constants, Conversion, Encoding
from passlens.core.graph import Array, Graph, Kind, Value
from passlens.core.verify.compare import is_float

_CHUNK = 1 << 16
_SAMPLED = 1 << 14
_BULK = 0.99
_FEW = 4
_LEAST_CHANNEL = 8
_NOISIER = 2


def weight_errors(
    pairing: Pairing,
    counterparts: Sequence[Counterpart],
    compute: Callable[[Graph, list[Value]], dict[Value, Array]],
) -> Iterator[tuple[Counterpart, WeightError]]:
    """`compute` runs the ops that prepare weights, all at once."""
    before, after = pairing.before, pairing.after
    weights = [(each, weight) for each in counterparts for weight in each.weights]
    stored = [_stored(after, weight) for _, weight in weights]
    sources = [value for node, port in stored if (value := after.inputs(node)[port])]
    siblings = [Value(v.node, port) for v in sources for port in range(len(after[v.node].outputs))]
    ours = _constants(before, [weight.before for _, weight in weights], compute)
    theirs = _constants(after, siblings, compute)
    quantisation = definition_of(after.info.format).quantisation
    for (each, weight), (node, port), source in zip(weights, stored, sources, strict=True):
        exact = ours(weight.before)
        if exact is None or not is_float(exact.dtype):
            continue
        exact = exact if weight.factor is None else exact * weight.factor
        found, encoding = quantisation.unpacked(after, after[node], port, theirs), None
        if found is None:
            found = theirs(source)
            encoding = quantisation.operand_encoding(after, after[node], port, theirs)
            encoding = encoding or quantisation.result_encoding(after, source, theirs)
            if quantisation.conversion(after[source.node]) is Conversion.FAKE:
                encoding = None
        if found is not None and not is_float(found.dtype) and encoding is None:
            keeps = quantisation.keeps_encoding(after[node]) and each.results
            encoding = each.results[0].encoding if keeps else None
            found = found if encoding else None
        name = before.tensor_name(weight.before)
        if found is not None and (error := _error(name, exact, found, encoding)):
            yield each, error


def _stored(graph: Graph, weight: WeightPair) -> tuple[int, int]:
    """The input that takes a weight as it is stored, so that no float copy need be made."""
    quantisation = definition_of(graph.info.format).quantisation
    value = graph.inputs(weight.reader)[weight.port]
    if value and quantisation.conversion(graph[value.node]) is Conversion.DEQUANTISE:
        return value.node, 0
    return weight.reader, weight.port


def _constants(
    graph: Graph, values: list[Value], compute: Callable[[Graph, list[Value]], dict[Value, Array]]
) -> Constants:
    computed = compute(graph, [v for v in dict.fromkeys(values) if graph[v.node].kind is Kind.OP])

    def constant(value: Value) -> Array | None:
        data = graph[value.node].data
        return data.array if data is not None and data.readable else computed.get(value)

    return constant


def _error(name: str, exact: Array, found: Array, encoding: Encoding | None) -> WeightError | None:
    if exact.size != found.size or not exact.size:
        return None
    if encoding is not None and encoding.scale.size > 1:
        found, encoding = encoding.decode(found), None
    if exact.ndim == found.ndim == 2 and _is_transposed(exact, found):
        found = found.T
    noise, stored_peak = Noise(), 0.0
    shape, exact, found = exact.shape, exact.reshape(-1), found.reshape(-1)
    for start in range(0, exact.size, _CHUNK):
        part = found[start : start + _CHUNK]
        part = part if encoding is None else encoding.decode(part)
        noise.add(exact[start : start + _CHUNK], part)
        stored_peak = max(stored_peak, -float(part.min()), float(part.max()))
    if noise.db is None:
        return None
    sample = np.abs(exact[:: exact.size // _SAMPLED | 1].astype(np.float64))
    bulk = float(np.sort(sample)[max(int(sample.size * _BULK) - 1, 0)])
    outlier = noise.peak / bulk if bulk > 0 else 1.0
    parts = (exact[start : start + _CHUNK] for start in range(0, exact.size, _CHUNK))
    large_parts = (np.abs(part) > noise.peak / 2 for part in parts if outlier >= OUTLIER)
    count = sum(int(np.count_nonzero(part)) for part in large_parts)
    error = WeightError(name, noise.db, outlier, count, noise.peak, stored_peak)
    is_matrix = sum(size > 1 for size in shape) > 1
    if not is_matrix or outlier < OUTLIER or count > _FEW or noise.broken:
        return error
    found = found if encoding is None else encoding.decode(found)
    return _with_rest(error, exact.reshape(shape), found.reshape(shape), noise.signal)


def _with_rest(error: WeightError, exact: Array, found: Array, signal: float) -> WeightError:
    """What a few outliers do to the other weights, of the matrix or of their own channels."""
    large = np.abs(exact) > error.peak / 2

    def rest(*part: slice | int) -> Noise:
        noise, others = Noise(), ~large[part]
        noise.add(exact[part][others], found[part][others])
        return noise

    def power(noise: Noise) -> float:
        return noise.noise / noise.count if noise.count >= _LEAST_CHANNEL else 0

    channels = (
        (rest(*[slice(None)] * axis, at), at)
        for axis, places in enumerate(np.nonzero(large))
        for at in places.tolist()
    )
    (worst, channel), spoilt = max(channels, key=lambda each: power(each[0])), rest()
    if power(worst) > _NOISIER * power(spoilt):
        error, spoilt = replace(error, channel=channel, channel_db=worst.db), worst
    outweigh = np.square(exact[large], dtype=np.float64).sum() > signal / 2
    return replace(error, rest_db=spoilt.db) if outweigh else error


def _is_transposed(exact: Array, found: Array) -> bool:
    """A quantiser may store a matrix either way round, and a square one does not say which."""
    if exact.shape[0] != exact.shape[1]:
        return exact.shape != found.shape
    x, y = (each[:32, :32].astype(np.float64) for each in (exact, found))
    with np.errstate(all="ignore"):
        x = x - x.mean()
        return bool(np.sum(x * y.T) > np.sum(x * y))
