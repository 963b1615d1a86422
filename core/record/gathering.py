"""Puts together the pieces of a rewrite that a program makes at different times.

Many passes rewire in one loop and remove in another, or empty the list of nodes and fill it again.
A piece that is no rewrite by itself is moved to the step that it completes, and keeps its lines.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from passlens.core.dialects.recorded import ItemReader, Links
from passlens.core.record.events import Birth, Edit, Item, Miss
from passlens.core.record.grouping import Group, Grouping


class _Piece:
    """Edits in a row that the program's loops put together."""

    def __init__(self, edits: list[Edit], group: Group, links: Callable[[Item], Links]) -> None:
        self.edits, self.author, self.group = edits, edits[0].author, group
        self.call = group.call
        net = Counter(item for edit in edits for item in edit.new)
        net.subtract(item for edit in edits for item in edit.gone)
        self.net = net
        self.gone, self.new = ([item for item in side if any(links(item))] for side in (-net, +net))
        self.defines, self.undefines = (
            {name for item in side for name in links(item).defines}
            for side in (self.new, self.gone)
        )
        reads, read = (
            Counter(name for item in side for name in links(item).reads)
            for side in (self.new, self.gone)
        )
        self.takes_up, self.lets_go = set(reads - read), set(read - reads)
        self.is_alone = True

    @property
    def only_removes(self) -> bool:
        return bool(self.gone) and not self.new

    @property
    def only_adds(self) -> bool:
        return bool(self.new) and not self.gone

    @property
    def lines(self) -> set[int]:
        return {place.line for edit in self.edits for place in edit.lines}

    def follows(self, other: _Piece) -> bool:
        """Both add something, in turns of one loop."""
        is_alike = (self.call, self.group.site) == (other.call, other.group.site)
        return is_alike and bool(self.new and other.new)

    def may_join(self, other: _Piece) -> bool:
        """One function made both, itself or through helpers, but not in two turns of one loop."""
        if self.author.passes != other.author.passes or self.group.site == other.group.site:
            return False
        return (
            self.call == other.call
            or other.is_alone
            or any(turn.serial == other.call for turn in self.author.turns[1:])
            or any(turn.serial == self.call for turn in other.author.turns[1:])
        )


def gathered(
    events: Iterable[Birth | Edit | Miss], grouping: Grouping, reader: Callable[[int], ItemReader]
) -> Iterator[Birth | Edit | Miss]:
    """The same changes, with those of one rewrite in a row. `reader` takes a graph's number."""

    def by_hand(event: Birth | Edit | Miss) -> int | None:
        is_own = isinstance(event, Edit) and not event.unseen and not event.author.rule
        return event.graph if is_own else None

    for graph, run in groupby(events, by_hand):
        if graph is None:
            yield from run
            continue
        links, edits = cache(reader(graph).links), (e for e in run if isinstance(e, Edit))
        groups = groupby(edits, lambda edit: grouping.group_of(edit.author))
        pieces = [_Piece(list(own), group, links) for group, own in groups]
        pieces = _with_rewirings_joined(_with_refills_joined(pieces, links), links)
        counts = Counter(piece.call for piece in pieces)
        for piece in pieces:
            piece.is_alone = counts[piece.call] == 1
        pieces = _with_additions_joined(pieces, links)
        _move_removals(pieces, links)
        yield from (replace(edit, author=each.author) for each in pieces for edit in each.edits)


def _joined(pieces: list[_Piece], like: _Piece, links: Callable[[Item], Links]) -> _Piece:
    joined = _Piece([edit for piece in pieces for edit in piece.edits], like.group, links)
    joined.author, joined.is_alone = like.author, like.is_alone
    return joined


def _with_refills_joined(pieces: list[_Piece], links: Callable[[Item], Links]) -> list[_Piece]:
    """A list that is emptied, and filled again node by node, is never seen empty."""
    runs: list[list[_Piece]] = []
    for piece in pieces:
        if runs and runs[-1][0].only_removes and (piece.only_adds or piece.follows(runs[-1][-1])):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    found = []
    for first, *rest in runs:
        back = [piece for piece in rest if any(first.net[item] < 0 for item in piece.new)]
        count = max(
            (n + 1 for n, p in enumerate(rest) if back and p.call == back[-1].call), default=0
        )
        found += _refill(first, rest[:count], links) if count else [first]
        found += rest[count:]
    return found


def _refill(emptying: _Piece, turns: list[_Piece], links: Callable[[Item], Links]) -> list[_Piece]:
    """A turn with a line of its own for new nodes is a rewrite. Without those, the diff decides."""
    out = -emptying.net
    keeping = {turn for turn in turns if all(item in out for item in turn.new)}
    plain = {line for turn in keeping for line in turn.lines}
    rewrites = [turn for turn in turns if turn not in keeping]
    if not (keeping and rewrites) or any(t.group.is_batch or t.lines <= plain for t in rewrites):
        return [_joined([emptying, *turns], emptying, links)]
    back = {item for turn in turns for item in turn.new}
    producers = {name: item for item in out.keys() - back for name in links(item).defines}
    found, last = [], emptying.edits[-1]
    for turn in turns:
        replaced = (producers[name] for name in turn.defines if name in producers)
        gone = [item for item in dict.fromkeys((*turn.new, *replaced)) if out[item] > 0]
        out.subtract(gone)
        found.append(_Piece([*turn.edits, replace(last, gone=gone, new=[])], turn.group, links))
    moved = list((-emptying.net - out).elements())
    rest = _Piece([*emptying.edits, replace(last, gone=[], new=moved)], emptying.group, links)
    return [piece for piece in (*found, rest) if any(piece.net.values())]


def _with_rewirings_joined(pieces: list[_Piece], links: Callable[[Item], Links]) -> list[_Piece]:
    """Moving all the readers of a tensor to another is one change."""

    def substitution(piece: _Piece) -> object:
        is_one = piece.defines == piece.undefines and len(piece.lets_go) == len(piece.takes_up) == 1
        return (piece.lets_go, piece.takes_up) if is_one else piece

    runs = (list(run) for _, run in groupby(pieces, substitution))
    return [_joined(run, run[0], links) if run[1:] else run[0] for run in runs]


def _with_additions_joined(pieces: list[_Piece], links: Callable[[Item], Links]) -> list[_Piece]:
    """A new tensor that is only added belongs to the next step, if that starts to read it."""
    replaced = {name for piece in pieces for name in piece.undefines - piece.defines}
    found: list[_Piece] = []
    for piece in pieces:
        while (
            found
            and (last := found[-1]).only_adds
            and last.defines.isdisjoint(replaced)
            and not last.defines.isdisjoint(piece.takes_up)
            and last.may_join(piece)
        ):
            piece = _joined([found.pop(), piece], piece, links)
        found.append(piece)
    return found


def _move_removals(pieces: list[_Piece], links: Callable[[Item], Links]) -> None:
    """What is only removed belongs to the step that took over its tensors, or left them unread."""
    heirs: defaultdict[str, list[int]] = defaultdict(list)
    freeing: defaultdict[str, list[int]] = defaultdict(list)
    readers: defaultdict[str, list[tuple[int, Item]]] = defaultdict(list)
    removals: dict[tuple[int, Item], int] = {}  # each with the step that made the item
    made: dict[Item, int] = {}
    origins: dict[Item, int | None] = {}  # the step that added it, through all its later changes
    for at, piece in enumerate(pieces):
        if piece.only_removes:
            for item in piece.gone:
                removals[at, item] = made.get(item, 0)
                for name in links(item).reads:
                    readers[name].append((at, item))
            continue
        made |= dict.fromkeys(piece.new, at)
        was = {tuple(links(item).defines): origins.get(item) for item in piece.gone}
        origins |= {item: was.get(tuple(links(item).defines), at) for item in piece.new}
        for name in piece.defines - piece.undefines:
            heirs[name].append(at)
        for name in piece.lets_go:
            freeing[name].append(at)
    producers = {name: key for key in removals for name in links(key[1]).defines}
    homes: dict[tuple[int, Item], int] = {}
    waiting = list(removals)
    while waiting:
        at, item = key = waiting.pop()
        names = links(item).defines
        taken = [step for name in names for step in heirs[name] if step != origins.get(item)]
        left = [step for name in names for step in freeing[name] if step < at]
        left += (homes[each] for name in names for each in readers[name] if each in homes)
        steps = [s for s in taken or left if pieces[at].may_join(pieces[s])]
        if steps and (home := max(*steps, removals[key])) > homes.get(key, -1):
            homes[key] = home
            waiting += (producers[name] for name in links(item).reads if name in producers)
    for (at, item), home in homes.items():
        edits = pieces[at].edits
        source = next(edit for edit in reversed(edits) if item in edit.gone)
        pieces[home].edits.append(replace(source, gone=[item], new=[]))
        edits.append(replace(source, gone=[], new=[item]))  # so that its own step nets to nothing
