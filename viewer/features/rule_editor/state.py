"""What is being typed, what is wrong with it, and where it matches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from passlens.core.debugger import Debugger
from passlens.core.debugger.rewrites import why_nowhere
from passlens.core.editing.unfinished import patterns_so_far
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rule_text import RuleTextError

if TYPE_CHECKING:
    from passlens.viewer.session.session import Session


@dataclass(frozen=True, slots=True)
class Python:
    """The source of a rule. `reason` says why it was given where text was asked for."""

    source: str
    reason: str = ""


class RuleEditor:
    """A whole rule is a pass, whose matches are found like any other's. Those of a pattern alone,
    or of as much as makes sense of a text with a mistake, are found here.
    """

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self.is_open = False
        self.text = ""
        self.own: str | None = None
        """The pass that the text replaces. It is switched off while the text is no whole rule."""
        self.names: set[str] = set()
        """All that the pass has been called, since its name follows its ops."""
        self.is_whole = False
        self.mistake: RuleTextError | None = None
        self.unfinished: dict[str, str] = {}
        """By pass, the edits that were left for another rule before they were whole."""
        self.pattern = ""
        self.refused: list[Outcome] = []
        """Where the pattern fits but its condition fails, as of the last look at `matches`."""
        self.anchor: int | None = None
        """That of the pattern's current match."""
        self.beside: str | None = None
        """The pass that was chosen at the last keystroke. Choosing another shows its matches."""
        self.from_selection: dict[str, str] = {}
        """The Python for the text that a selection gave."""
        self.python = Python("")
        self.examples: list[str] | None = None
        self.ops: list[str] | None = None
        self._found: tuple[int, list[Outcome]] = -1, []
        self._missed: tuple[tuple[str, int], str] = ("", -1), ""

    @property
    def pass_name(self) -> str | None:
        """The pass that does just what the text says."""
        return self.own if self.is_whole and self.own in self._debugger.rewrites else None

    @property
    def has_python(self) -> bool:
        return self.pass_name is not None or self.text.strip() in self.from_selection

    @property
    def matches(self) -> list[Outcome]:
        """The pattern's, in the graph as it stands."""
        if self.pattern and self._found[0] != self._debugger.graph.revision:
            try:
                self.seek(self.pattern)
            except RuleTextError:  # a step took away the last op of a kind that no catalogue lists
                self._found, self.refused = (self._debugger.graph.revision, []), []
        return self._found[1] if self.pattern else []

    @property
    def last_found(self) -> list[Outcome]:
        """The matches of the last pattern, unless the graph has changed."""
        revision, found = self._found
        return found if revision == self._debugger.graph.revision else []

    @property
    def nearest_miss(self) -> str:
        """Why a pattern that matches nowhere does not, if that can be told."""
        graph = self._debugger.graph
        if self._missed[0] != (asked := (self.pattern, graph.revision)):
            try:
                self._missed = asked, why_nowhere(graph, self.pattern)
            except RuleTextError:
                self._missed = asked, ""
        return self._missed[1]

    @property
    def index(self) -> int | None:
        return next((at for at, m in enumerate(self.matches) if m.anchor == self.anchor), None)

    def seek(self, pattern: str) -> None:
        revision = self._debugger.graph.revision
        if (pattern, revision) != (self.pattern, self._found[0]):
            found = self._debugger.find(pattern, refused=True)
            self._found = revision, [each for each in found if each.verdict is Verdict.MATCHES]
            self.refused = [each for each in found if each.verdict is not Verdict.MATCHES]
            self.pattern = pattern

    def seek_so_far(self) -> None:
        for pattern in patterns_so_far(self.text, self._debugger.graph.op_counts()):
            try:
                return self.seek(pattern)
            except RuleTextError:
                continue
        self.clear()
        return None

    def clear(self) -> None:
        self.pattern, self._found = "", (-1, [])


def editor_of(session: Session) -> RuleEditor:
    return session.state(RuleEditor)


def typed_matches(session: Session) -> tuple[list[Outcome], Outcome | None] | None:
    """The pattern's matches and the current one, while they take the place of a pass's."""
    editor = editor_of(session)
    if not editor.is_open or not editor.text.strip():
        return None
    if name := editor.pass_name:  # the lights stay on until the pass has found its own
        is_sought = session.view.chosen == name and session.listing is None
        return (editor.last_found, None) if is_sought else None
    if session.view.chosen not in (None, editor.beside):
        return None
    at = editor.index
    return editor.matches, None if at is None else editor.matches[at]


def shows_pattern(session: Session) -> bool:
    """Whether what is lit in the graph is a pattern, which no action can apply."""
    if editor_of(session).pass_name or session.previewed:
        return False
    return typed_matches(session) is not None
