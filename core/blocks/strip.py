"""A pass's outcome in each block of a family, found by comparing the blocks place by place.

So a layer that has `norm2` fused but not `norm1` is odd. A part that only a few blocks have is not
missed in the rest, and a refusal that all share is not odd.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from passlens.core.blocks.families import Block, Family, Place
from passlens.core.graph import Node


class State(StrEnum):
    FIRED = "fired"
    WILL_FIRE = "will-fire"
    SKIPPED = "skipped"  # by the user
    REFUSED = "refused"
    FAILED = "failed"
    MISSED = "missed"

    @property
    def words(self) -> str:
        return self.replace("-", " ")

    @property
    def fires(self) -> bool:
        return self in (State.FIRED, State.WILL_FIRE)


_TELLING = State.MISSED, State.FAILED, State.REFUSED, State.SKIPPED


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    """One outcome in one block. A miss has no `node`.

    A site is odd if it has a `peer`: the same place in another block, where the pass fires.
    `step` is the number of its step, if it has one. It `follows` if it works on what an earlier
    step of the pass made in this block.
    """

    state: State
    block: Block
    place: Place
    node: Node | None = None
    anchor: int = -1
    step: int | None = None
    follows: bool = False
    peer: Site | None = None

    def position(self, beside: Block) -> float:
        return self.block.position(self.place, self.node, beside) if self.node else 0

    @property
    def where(self) -> str:
        """As in `layers.2.norm1`."""
        return ".".join((*self.block.scopes, *self.place.scopes))


@dataclass(frozen=True, slots=True)
class Cell:
    """`state` is the most telling of the sites', or None if the pass has no business here."""

    block: Block
    state: State | None
    sites: tuple[Site, ...]
    odd: tuple[Site, ...]

    @property
    def counts(self) -> Counter[State]:
        return Counter(site.state for site in self.sites)


@dataclass(frozen=True, slots=True)
class Strip:
    family: Family
    cells: tuple[Cell, ...]
    counts: Counter[State] = field(compare=False)
    odd: tuple[Site, ...] = field(compare=False)


def counts_text(counts: Counter[State]) -> str:
    """As in "7 fired, 1 missed"."""
    return ", ".join(f"{counts[state]:,} {state.words}" for state in State if counts[state])


def strip_of(family: Family, sites: Mapping[Block, Sequence[Site]]) -> Strip:
    by_place: defaultdict[Place, dict[Block, list[Site]]] = defaultdict(dict)
    for block in family.blocks:
        for site in sites.get(block, ()):
            by_place[site.place].setdefault(block, []).append(site)
    busy = {b for b, own in sites.items() if any(s.state is State.WILL_FIRE for s in own)}
    judged: dict[Block, list[Site]] = {block: [] for block in family.blocks}
    for place, here in by_place.items():
        for site in _judge(family, place, here, busy):
            judged[site.block].append(site)
    cells = tuple(_cell(block, own) for block, own in judged.items())
    counts = Counter(site.state for cell in cells for site in cell.sites)
    return Strip(family, cells, counts, tuple(site for cell in cells for site in cell.odd))


def _judge(
    family: Family, place: Place, here: Mapping[Block, list[Site]], busy: set[Block]
) -> Iterator[Site]:
    """The sites at one place, with the misses added and the odd ones given their peers."""
    firing = {block: [site for site in own if site.state.fires] for block, own in here.items()}
    times = sorted((len(firing.get(block, ())) for block in family.blocks), reverse=True)
    most, usual = times[0], times[(len(times) - 1) // 2]
    most_by_count: dict[int, int] = {}
    for block, fired in firing.items():
        count = block.count(place)
        most_by_count[count] = max(most_by_count.get(count, 0), len(fired))
    for block in family.blocks:
        own, fired = here.get(block, []), firing.get(block, [])
        # A block is held to any other with as many such nodes, and else to what most others do.
        count = block.count(place)
        due = max(min(most_by_count.get(count, 0), count), min(most, len(own)))
        if usual > due and block.has_scope(place.scopes):
            due = usual
        if len(fired) >= due:
            yield from own
            continue
        peers = (other for other, theirs in firing.items() if len(theirs) >= due)
        peer = min(peers, key=lambda b: (b.count(place) != count, abs(b.number - block.number)))
        lacking = _unpaired(firing[peer], fired)[: due - len(fired)]
        if block in busy:  # its own steps may yet bring these about
            lacking = [site for site in lacking if not site.follows]
        declined = [site for site in own if not site.state.fires]
        unusual = _unpaired(declined, [site for site in here[peer] if not site.state.fires])
        yield from (site for site in own if site not in unusual)
        for site in unusual:
            rest = _unpaired(lacking, [site])
            yield replace(site, peer=next(iter({*lacking} - {*rest}), None))
            lacking = rest
        yield from (Site(State.MISSED, block, place, peer=site) for site in lacking)


def _unpaired(sites: Sequence[Site], others: Sequence[Site]) -> list[Site]:
    """What is left of one block's sites when each of another's has taken the nearest."""
    if not sites or not others:
        return list(sites)
    ours, theirs = sites[0].block, others[0].block
    left = sorted((site.position(theirs), at) for at, site in enumerate(sites))
    for other in others[: len(left)]:
        wanted = other.position(ours)
        after = bisect_left(left, (wanted, 0))
        around = range(max(after - 1, 0), min(after + 1, len(left)))
        del left[min(around, key=lambda at: abs(left[at][0] - wanted))]
    return [sites[at] for _, at in left]


def _cell(block: Block, sites: Sequence[Site]) -> Cell:
    """A refusal that every block shares must not hide what tells this block from the rest."""
    odd = tuple(site for site in sites if site.peer)
    states = {site.state for site in odd or sites}
    order = (State.FAILED, State.WILL_FIRE, State.FIRED, *_TELLING)
    state = next((each for each in (_TELLING if odd else order) if each in states), None)
    return Cell(block, state, tuple(sites), odd)
