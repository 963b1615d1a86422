"""Which scopes and bodies are drawn as one box."""

from __future__ import annotations

from collections.abc import Iterable

from passlens.core.debugger import Debugger, internals
from passlens.core.inference.functions import callees
from passlens.viewer.scene.layers import first_layer, layer_folds
from passlens.viewer.scene.nesting import Nest, Nesting

_MOST_FITTED = 24


class Folds:
    """It costs nothing until something is folded. `version` rises when a new layout is needed."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._nesting: Nesting | None = None
        self._followed = 0
        self._stale: set[Nest] = set()
        self._opened: set[Nest] = set()
        self.folded: set[Nest] = set()
        self.depth: int | None = None
        """The level that everything was last folded to."""
        self.version = 0

    def __bool__(self) -> bool:
        return bool(self.folded)

    @property
    def nesting(self) -> Nesting:
        journal = internals(self._debugger).history.journal
        if self._nesting is None:
            self._nesting = Nesting(self._debugger.graph)
        elif self._followed < len(journal):
            self._follow(self._nesting)
        self._followed = len(journal)
        return self._nesting

    def nest(self, box: int | None) -> Nest | None:
        """The nest that a box stands for, if it is a folded one."""
        if box is None or not self.folded:
            return None
        found = self.nesting.nests.get(box)
        return found if found in self.folded and found and found.size else None

    def cover(self, nest: Nest | None) -> Nest | None:
        """The outermost folded nest around this one, or itself."""
        around = [each for each in nest.outwards() if each in self.folded] if nest else []
        return around[-1] if around else None

    def home(self, node: int) -> int:
        """The box that a node is drawn in: a nest's, or its own."""
        cover = self.cover(self.nesting.nest_of(node)) if self.folded else None
        return cover.id if cover else node

    def around(self, box: int) -> Nest | None:
        """The nest in which a node or a nest lies directly."""
        if nest := self.nesting.nests.get(box):
            return nest.parent
        return self.nesting.nest_of(box)

    def take_stale(self) -> set[Nest]:
        """The folded nests whose contents have changed since the last call, and those opened."""
        covers = {self.cover(nest) for nest in self._stale} if self.nesting else set()
        opened, self._stale, self._opened = self._opened, set(), set()
        return {cover for cover in covers if cover} | opened

    def levels(self) -> dict[Nest, int]:
        """Each nest that can fold, with its level. The outermost are at level 1."""
        levels = {self.nesting.root: 0}
        for nest in self.nesting.root.inwards():
            levels.update(
                (child, levels[nest] + child.can_fold) for child in nest.children.values()
            )
        return {nest: level for nest, level in levels.items() if nest.can_fold}

    def fold_to(self, depth: int | None) -> None:
        """Fold every nest at this level or deeper, and open the rest. None opens all."""
        folded = set() if depth is None else {n for n, at in self.levels().items() if at >= depth}
        self.version += folded != self.folded
        self.folded, self.depth = folded, depth

    def fold_layers(self) -> Nest | None:
        """Fold the repeated blocks and the other small scopes. Give the first block."""
        folded = layer_folds(self.nesting.root)
        self.version += folded != self.folded
        self.folded, self.depth = folded, None
        return first_layer(self.nesting.root, folded)

    def fold_around(self, box: int) -> Nest | None:
        """Fold the nearest nest that a box lies in, if there is one."""
        inner = self.around(box)
        nest = next((each for each in inner.outwards() if each.can_fold), None) if inner else None
        if nest is not None:
            self.folded.add(nest)
            self.version += 1
        return nest

    def switch(self, box: int) -> bool:
        """Open a folded box, or open or fold the bodies that a node owns or calls. Else False."""
        graph = self._debugger.graph
        if nest := self.nest(box):
            self.folded.remove(nest)
        elif box not in graph:
            return False
        elif graph.owned_by(box) and (beside := self.around(box)):
            bodies = {n for n in beside.children.values() if n.body and n.body.owner == box}
            self.folded = self.folded - bodies if self.folded & bodies else self.folded | bodies
        elif called := {graph.functions[callee.name] for callee in callees(graph, graph[box])}:
            nests = self.nesting.root.children.values()
            bodies = {nest for nest in nests if nest.body and nest.body.owner in called}
            self.folded = self.folded - bodies if self.folded & bodies else self.folded | bodies
        else:
            return False
        self.version += 1
        return True

    def expose(self, nodes: Iterable[int], *, in_place: bool = False) -> set[int]:
        """Open all that hides these nodes.

        With `in_place`, a few boxes need no new layout. It then gives the nodes to draw again.
        """
        nests = filter(None, map(self.nesting.nest_of, nodes)) if self.folded else ()
        opened = {each for nest in nests for each in nest.outwards() if each in self.folded}
        if not opened:
            return set()
        self.folded -= opened
        held = {node for nest in opened for inner in nest.inwards() for node in inner.nodes}
        if not in_place or len(set(map(self.home, held))) > _MOST_FITTED:
            self.version += 1
            return set()
        graph = self._debugger.graph
        around = held.union(*map(graph.successors, held), *map(graph.predecessors, held))
        self._stale.update(filter(None, map(self.nesting.nest_of, around)))
        self._opened |= opened
        return around

    def _follow(self, nesting: Nesting) -> None:
        for node, was in nesting.follow(
            internals(self._debugger).history.journal[self._followed :]
        ).items():
            now = nesting.nest_of(node)
            self._stale.update(nest for nest in (was, now) if nest)
            if was and now and self.cover(was) is not self.cover(now):  # it has been renamed
                self.version += 1
