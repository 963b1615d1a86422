"""Decides which row each box belongs in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from passlens.viewer.scene.diagram import Box, Stroke


@dataclass(frozen=True, slots=True)
class Ranking:
    """`rank` is in the order of `sources_first`. `depth` is the least rank possible."""

    rank: dict[int, int]
    depth: dict[int, int]


def sources_first(boxes: Mapping[int, Box]) -> dict[int, list[int]]:
    """Walk depth first from the last boxes, giving each box after its sources, and with them.

    Links that close a cycle are left out, and so are those from boxes that are not given.
    """

    def sources(box: int) -> list[int]:
        links = boxes[box].links
        return [k.source for k in links if k.stroke is not Stroke.LOOP and k.source in boxes]

    every = {box: sources(box) for box in boxes}
    read = {source for found in every.values() for source in found}
    done: dict[int, list[int]] = {}
    for start in (*(box for box in boxes if box not in read), *reversed(every)):
        if start in done:
            continue
        path, entered = [(start, iter(every[start]))], {start}
        while path:
            box, waiting = path[-1]
            source = next(waiting, None)
            if source is None:
                done[box] = [each for each in every[box] if each in done]
                path.pop()
            elif source not in done and source not in entered:
                entered.add(source)
                path.append((source, iter(every[source])))
    return done


def rank_boxes(boxes: Mapping[int, Box]) -> Ranking:
    """Put each box as late as its readers allow, so that shape arithmetic sits beside its use."""
    sources = sources_first(boxes)
    depth: dict[int, int] = {}
    for box, above in sources.items():
        depth[box] = max([depth[source] + 1 for source in above], default=0)
    latest: dict[int, int] = {}
    for box in reversed(sources):
        limit = latest.setdefault(box, depth[box]) - 1
        for source in sources[box]:
            latest[source] = min(latest.get(source, limit), limit)
    return Ranking({box: latest[box] for box in sources}, depth)
