"""Which pass, match and node are on show."""

from __future__ import annotations

from collections.abc import Hashable

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger import Debugger, Step, internals
from passlens.core.diff.replay import Replay
from passlens.core.graph import Kind, Value
from passlens.core.passes import built_in_passes
from passlens.core.passes.infer import infer
from passlens.core.rewrite.explain import Explanation
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.passes import Pass
from passlens.core.trace.passes import is_by_hand
from passlens.viewer.features.comparison.state import Comparison
from passlens.viewer.features.editing.state import Selection
from passlens.viewer.features.explain.state import Answers
from passlens.viewer.features.matches.match_index import MatchIndex
from passlens.viewer.scene.listing import Listing
from passlens.viewer.session.run import Run
from passlens.viewer.session.view import NodeTab, PassTab

_SHORT_LIST = 20
"""Up to this many passes, none is folded away."""


class Viewpoint:
    """The part of `Session` that follows the user's choices."""

    def _look_at(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.matches = MatchIndex(debugger)
        self.answers = Answers(debugger)
        self.chosen: str | None = None
        """The pass that the user picked. Without one, the page follows the schedule."""
        self.previewing = False
        self.rehearsed: Step | None = None
        """The undone step that autoplay previews, whether or not a pass would take it now."""
        self.comparison: Comparison | None = None
        self.lists_idle_passes = False
        self.open_group: Hashable = None
        """The likeness of the matches whose shared row is open."""
        self.pages: dict[str, int] = {}
        """Where each long list has been turned to."""
        self.pass_tab = PassTab.MATCHES
        self.node_tab = NodeTab.DETAILS
        self.inspected: int | None = None
        """The node that the user picked, even at a point in the history that lacks it."""
        self.selection = Selection()
        self.picked_box: int | None = None
        """The folded box that the user picked instead."""
        self.port = 0
        self.reveal: int | None = None
        self.run: Run | None = None
        self._place = (0, 0)
        self._seeking = True

    @property
    def selected(self) -> int | None:
        """The inspected node, while it is in the graph."""
        node = self.inspected
        return node if node is not None and node in self.debugger.graph else None

    @selected.setter
    def selected(self, node: int | None) -> None:
        self.inspected, self.port, self.picked_box = node, 0, None
        self.selection.pick(set())

    @property
    def selected_nodes(self) -> list[int]:
        """The inspected node, and those that were added to it."""
        node, picked = self.selected, self.selection.picked
        nodes = () if node is None else sorted(picked) if node in picked else [node]
        return [each for each in nodes if each in self.debugger.graph]

    @property
    def occurrences(self) -> list[Outcome] | None:
        """The other places where the selection occurs, while they are on show."""
        shown = self.node_tab is NodeTab.EDIT and self.selected is not None
        return self.selection.places(self.debugger) if shown else None

    @property
    def is_asking(self) -> bool:
        """Whether a pass is being held against a node."""
        node = self.inspected
        if self.pass_tab is not PassTab.WHY or self.run or node is None or not self.pass_name:
            return False
        return node in self.debugger.graph or self.answers.lineage(node) is not None

    @property
    def explanation(self) -> Explanation | None:
        name, node = self.pass_name, self.inspected
        if not self.is_asking or name is None or node is None or self.listing is None:
            return None
        return self.answers.explain(name, node)

    @property
    def pass_name(self) -> str | None:
        """The pass whose matches are on show."""
        upcoming = self.matches.upcoming
        return self.chosen or (upcoming.pass_name if upcoming else None)

    @property
    def fruitless_pass(self) -> str | None:
        """The first of the user's own passes that is on and has never matched."""
        own, on = internals(self.debugger).finders.extensions.passes, self.debugger.pipeline.on
        return next(
            (p.name for p in own if p.name in on and p.name not in self.matches.lively), None
        )

    @property
    def idle_passes(self) -> set[str]:
        """The built-in passes that a long list can do without."""
        debugger, passes = self.debugger, self.matches.passes
        if len(passes) <= _SHORT_LIST:
            return set()
        wanted = {*self.matches.lively, infer.name, *debugger.breakpoints.passes, self.pass_name}
        return {each.name for each in set(passes).intersection(built_in_passes())} - wanted

    @property
    def listed_passes(self) -> list[Pass]:
        folded = set() if self.lists_idle_passes else self.idle_passes
        return [p for p in self.matches.passes if p.name not in folded and not is_by_hand(p)]

    @property
    def listing(self) -> Listing | None:
        return self.matches.listing(self.pass_name) if self.pass_name else None

    @property
    def current(self) -> Outcome | None:
        """The match that Preview, Apply and Skip act on."""
        if self.chosen is None:
            return self.matches.upcoming
        listing = self.listing
        return listing[listing.index_of(self._place) % len(listing)] if listing else None

    @property
    def index(self) -> int | None:
        """Where the current match stands in the listing."""
        current, listing = self.current, self.listing
        if current is None or not listing:
            return None
        return listing.index_of(self.debugger.graph[current.anchor].place) % len(listing)

    @property
    def previewed(self) -> Outcome | None:
        return self.current if self.previewing else None

    @property
    def rehearsal(self) -> Outcome | None:
        """The rehearsed step as a match, while it is in preview and is the next to be redone."""
        step, history = self.rehearsed, internals(self.debugger).history
        ahead = history.steps[history.position : history.position + 1]
        if not (self.previewing and self.chosen is None and ahead and ahead[0] is step):
            return None
        where = step.anchor, step.nodes, step.names, step.roles
        return Outcome(step.pass_name, Verdict.MATCHES, *where, delta=step.delta)

    @property
    def inspected_value(self) -> Value | None:
        """The tensor that the Tensor tab shows, while it is open."""
        graph, node = self.debugger.graph, self.selected
        if node is None or self.node_tab is not NodeTab.TENSOR:
            return None
        if graph[node].kind is Kind.OUTPUT:
            return next(iter(graph.inputs(node)), None)
        return Value(node, self.port) if 0 <= self.port < len(graph[node].outputs) else None

    def is_waiting(self, name: str) -> bool:
        """Whether a pass is a snapshot or a tool, whose changes are not known before its turn."""
        pipeline, upcoming = self.debugger.pipeline, self.matches.upcoming
        if upcoming is None or not isinstance(pipeline[name], Replay | BlackBox):
            return False
        return name in pipeline.on and pipeline.position(name) > pipeline.position(
            upcoming.pass_name
        )

    def choose(self, pass_name: str | None) -> None:
        """Show a pass's first match, or with None the schedule's next."""
        self.chosen = pass_name and self.debugger.pipeline[pass_name].name
        self._place, self._seeking = (0, 0), not self.is_asking
        self.comparison = None

    def go_to(self, match: Outcome | Step) -> None:
        self.chosen, self._place = match.pass_name, self.debugger.graph[match.anchor].place
        self.reveal = match.anchor

    def stay(self) -> None:
        """Keep the camera where the user put it, even if a first match turns up later."""
        self._seeking = False
