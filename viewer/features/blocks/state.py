"""The strips on show, and the odd place that is open."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from passlens.core.blocks.contrast import Contrast, contrast
from passlens.core.blocks.families import Blocks
from passlens.core.blocks.strip import Site, Strip
from passlens.core.blocks.tally import Tally, original_blocks
from passlens.core.debugger import Debugger, internals
from passlens.core.graph import Kind
from passlens.core.process.tasks import StillRunning

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session

_SAMPLE = 2000


class RepeatedBlocks:
    """While the passes are being counted or run, it stays with its pass and follows the steps."""

    def __init__(self, debugger: Debugger) -> None:
        self._parts = internals(debugger)
        ops = (node for node in debugger.graph if node.kind is Kind.OP)
        self.is_shown = Blocks(islice(ops, _SAMPLE)).are_prominent
        """At first a guess from the start of the model, so that the first picture need not wait."""
        self.tally: Tally | None = None
        self.at = 0
        """Which of the odd sites is open."""
        self._tallies: dict[str, Tally] = {}
        self._moment: tuple[object, ...] = ()
        self._space = self._parts.finders.space
        self._contrast: tuple[int, Contrast] | None = None

    @cached_property
    def blocks(self) -> Blocks:
        return original_blocks(self._parts)

    def follow(self, session: Session) -> None:
        if session.running:
            return
        if self._space is not self._parts.finders.space:  # the rules were loaded again
            self._space, self._tallies = self._parts.finders.space, {}
            self.tally = self._contrast = None
        name = session.pass_name
        if name is None and session.matches.knows_upcoming:
            name = self._pass_at_the_end()
        if name is None or session.matches.listing(name) is None:
            return
        self.is_shown = self.blocks.are_prominent
        moment = name, session.graph.revision, session.history.position, session.debugger.pipeline
        if not self.blocks.families or (self.tally and moment == self._moment):
            return
        if name not in self._tallies:
            self._tallies[name] = Tally(self._parts, self.blocks, name)
        with suppress(StillRunning):
            self._tallies[name].look()
            self.tally, self._moment = self._tallies[name], moment

    @property
    def strips(self) -> list[Strip]:
        return self.tally.strips() if self.tally else []

    @property
    def odd(self) -> list[Site]:
        return [site for strip in self.strips for site in strip.odd]

    def contrast(self) -> Contrast | None:
        if not (odd := self.odd) or self.tally is None:
            return None
        self.at %= len(odd)
        site, moves = odd[self.at], len(self._parts.history.journal)
        if not self._contrast or self._contrast[0] != moves or self._contrast[1].site is not site:
            self._contrast = moves, contrast(self.tally, site)
        return self._contrast[1]

    def _pass_at_the_end(self) -> str | None:
        """With no step left, the user's own pass is the likeliest to be asked about."""
        finders, last = self._parts.finders, self._parts.history.last
        own = [each.name for each in finders.extensions.passes if each.name in finders.pipeline.on]
        if self.tally and self.tally.pass_name in own:
            return self.tally.pass_name
        if last and last.pass_name in finders.pipeline and (last.pass_name in own or not own):
            return last.pass_name
        return own[0] if own else None
