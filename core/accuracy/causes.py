"""Says in a sentence why a node is likely to add the noise that it does.

Up to four weights that outweigh the rest of a matrix inflate the signal, and so flatter the local
ratio. Such a node is ranked by the weights that they spoil: the rest of the matrix, or of their
channel or block. Lesser outliers, which trained models often have, may be named as the cause but do
not change the rank.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import ml_dtypes
import numpy as np

from passlens.core.accuracy.noise import Noise
from passlens.core.accuracy.report import WeightError
from passlens.core.dialects.quantisation import Encoding

OUTLIER = 10
_TOO_WIDE = 4
_INTEGER_DB = 45
"""Above this, a weight was stored as floats or in fine steps, and an outlier did no harm."""
_NEAR_DB = 10
"""A weight whose ratio is within this of the node's may explain it."""


def cause_of(
    local: Noise,
    encoding: Encoding | None,
    weights: Sequence[WeightError],
    charged: Sequence[tuple[str, Noise, Encoding | None]],
    is_dynamic: bool,
) -> str:
    """`charged` are the model's inputs whose conversions count as this node's."""
    db = local.db
    if db is None or db == math.inf:
        return ""
    for name, noise, own in charged:
        is_felt = noise.db is not None and noise.db <= db + _NEAR_DB
        if is_felt and (fault := _overflow(noise) or _bad_range(noise, own)):
            return f'at the input "{name}", {fault}'
    weight = min(weights, key=lambda each: each.db, default=None)
    if weight and weight.db == -math.inf and not math.isfinite(weight.stored_peak):
        return f'the weight "{weight.name}" reaches {_number(weight.peak)}, and is stored as inf'
    if fault := _overflow(local):
        return fault
    if local.lost:
        return f"{_share(local.lost / local.masks)} of the masked values are no longer masked"
    for each in weights:
        if each.rest_db is not None and each.rest_db < min(db + 2 * _NEAR_DB, _INTEGER_DB):
            rest = f", which are stored at {each.rest_db:.0f} dB" if each.channel is None else ""
            return _outlier(each) + rest
    if weight and weight.db > db + _NEAR_DB:
        weight = None
    if weight and weight.outlier >= OUTLIER and weight.db < _INTEGER_DB:
        return _outlier(weight)
    if weight and weight.peak and not 0.7 < weight.stored_peak / weight.peak < 1.4:
        sizes = f"{_number(weight.peak)}, but {_number(weight.stored_peak)} as it is stored"
        return f'the weight "{weight.name}" reaches {sizes}'
    if fault := _bad_range(local, encoding) or _underflow(local):
        return fault
    if encoding and _rounding_noise(local, encoding) >= local.noise / 2:
        return _rounding(local, encoding)
    if weight:
        return f'the weight "{weight.name}" is stored at {weight.db:.0f} dB'
    if is_dynamic:
        return "its input is quantised as it runs, with one scale for all its values"
    if local.dtype is not None and local.dtype.itemsize < 4 and db > 35:
        return f"it is rounded to {local.dtype}"
    return ""


def _outlier(weight: WeightError) -> str:
    many = "one weight is" if weight.outliers == 1 else f"{weight.outliers:,} weights are up to"
    text = f'in "{weight.name}", {many} {_number(weight.outlier)} times the rest'
    if weight.channel_db is None:
        return text
    return f"{text}, so channel {weight.channel} is stored at {weight.channel_db:.0f} dB"


def _overflow(noise: Noise) -> str:
    if not noise.broken or noise.dtype is None:
        return ""
    most = float(ml_dtypes.finfo(noise.dtype).max)  # type: ignore[no-untyped-call]
    if noise.peak > most:
        end = f"{most:.0f}" if most < 1e6 else _number(most)
        return f"values reach {_number(noise.peak)}, and {noise.dtype} ends at {end}"
    return f"{_share(noise.broken / max(noise.count, noise.broken))} of the values are inf or NaN"


def _underflow(noise: Noise) -> str:
    if noise.dtype is None or noise.dtype.itemsize >= 4 or not noise.peak:
        return ""
    tiny = float(ml_dtypes.finfo(noise.dtype).smallest_normal)  # type: ignore[no-untyped-call]
    if noise.peak >= tiny:
        return ""
    flushed = f", so {_share(noise.underflow)} become zero" if noise.flushed else ""
    below = f"{noise.dtype} loses digits below {_number(tiny)}"
    return f"values reach only {_number(noise.peak)}, and {below}{flushed}"


def _bad_range(noise: Noise, encoding: Encoding | None) -> str:
    if encoding is None or not noise.noise:
        return ""
    low, high = encoding.range
    if noise.clipping_noise >= noise.noise / 2:
        end, count = (high, noise.above) if noise.above >= noise.below else (low, noise.below)
        share = _share(count / noise.count)
        return f"the range ends at {_number(end)}, but {share} of the values lie beyond it"
    used = max(noise.high, 0) - min(noise.low, 0)
    if high - low > _TOO_WIDE * used and _rounding_noise(noise, encoding) >= noise.noise / 4:
        values = f"the values lie between {_number(noise.low)} and {_number(noise.high)}"
        return f"the range is from {_number(low)} to {_number(high)}, but {values}"
    return ""


def _rounding_noise(noise: Noise, encoding: Encoding) -> float:
    return noise.count * float(np.mean(np.square(encoding.scale, dtype=np.float64))) / 12


def _rounding(noise: Noise, encoding: Encoding) -> str:
    step = f"rounded in steps of {_number(float(encoding.scale.max()))}"
    usual = math.sqrt(noise.signal / noise.count)
    if usual and noise.peak >= OUTLIER * usual:
        return f"a few values are {_number(noise.peak / usual)} times the usual, so all are {step}"
    return f"its result is {step}"


def _number(value: float) -> str:
    if 10 <= abs(value) < 1e4:
        return f"{value:.0f}"
    digits, _, exponent = f"{value + 0.0:.2g}".partition("e")
    return f"{digits}e{int(exponent)}" if exponent else digits


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{share * 100:.1g}%"
