"""One pass's listing and its groups, kept in step with the graph."""

from __future__ import annotations

from passlens.core.debugger import Debugger, internals
from passlens.core.rewrite.finding import RuleFinder
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.viewer.scene.listing import Listing
from passlens.viewer.state.grouping import Grouping

_LISTED = (Verdict.MATCHES, Verdict.ERROR)


class Finds:
    """For a rule, `refresh` costs what has changed. Other passes are read again whole."""

    def __init__(self, debugger: Debugger, pass_name: str) -> None:
        self._debugger, self._pass_name = debugger, pass_name
        self.listing = Listing()
        self.grouping = Grouping(debugger, self.listing)
        self._finder: RuleFinder | None = None
        self._read = 0

    def refresh(self) -> None:
        debugger, name = self._debugger, self._pass_name
        finder = internals(debugger).finders.rule_finder(name)
        if finder is not None and finder is self._finder:
            matches, errors = map(finder.outcomes, _LISTED)
            for anchor in dict.fromkeys(finder.log[self._read :]):
                self._note(anchor, matches.get(anchor) or errors.get(anchor))
        else:
            found = {each.anchor: each for v in _LISTED for each in debugger.outcomes(name, v)}
            for anchor in [each.anchor for each in self.listing if each.anchor not in found]:
                self.listing.drop(anchor)
            for anchor, match in found.items():
                self._note(anchor, match)
        self._finder, self._read = finder, len(finder.log) if finder else 0

    def _note(self, anchor: int, match: Outcome | None) -> None:
        if match is None:
            self.listing.drop(anchor)
        else:
            self.listing.put(self._debugger.graph[anchor].place, match)
