"""Moves blocks of space into the batch and back, as dilated convolutions do."""

import math

import numpy as np

from passlens.core.graph import Array


def space_to_batch(x: Array, blocks: Array, pads: Array) -> Array:
    padded = np.pad(x, [(0, 0), *pads.tolist(), *[(0, 0)] * (x.ndim - len(blocks) - 1)])
    return np.concatenate([padded[phase] for phase in _phases(blocks)])


def batch_to_space(x: Array, blocks: Array, crops: Array) -> Array:
    count = math.prod(blocks.tolist())
    sizes = (blocks * x.shape[1 : len(blocks) + 1]).tolist()
    whole = np.empty((len(x) // count, *sizes, *x.shape[len(blocks) + 1 :]), x.dtype)
    for phase, part in zip(_phases(blocks), np.split(x, count), strict=True):
        whole[phase] = part
    kept = zip(sizes, crops.tolist(), strict=True)
    return whole[:, *(slice(before, size - after) for size, (before, after) in kept)]


def _phases(blocks: Array) -> list[tuple[slice, ...]]:
    """For each place within a block, the index that takes it from every block."""
    steps = blocks.tolist()
    return [
        (slice(None), *(slice(at, None, step) for at, step in zip(place, steps, strict=True)))
        for place in np.ndindex(*steps)
    ]
