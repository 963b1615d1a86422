"""The part of a URL that names a step and a node, as in `#step=3&node=head/Reshape`."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from passlens.core.errors import UsageError
from passlens.viewer.session.session import Session

_MOST_DIGITS = 12


@dataclass(frozen=True, slots=True)
class Link:
    step: int = 0
    node: str = ""
    graph: int = 0
    """Its number, in a recording that has several."""

    @classmethod
    def to(cls, session: Session) -> Link:
        node, program = session.selected, session.record.program
        label = "" if node is None else session.graph[node].label
        graph = program.number if program and program.graphs else 0
        return cls(session.history.position, label, graph)

    @classmethod
    def parse(cls, fragment: str, step: int) -> Link:
        """`step` serves if the fragment names none."""
        given = dict(parse_qsl(fragment.removeprefix("#")))

        def number(what: str, usual: int) -> int:
            asked = given.get(what, str(usual))
            if not asked.isdecimal() or len(asked) > _MOST_DIGITS:
                problem = f"which is not a {what}'s number"
                raise UsageError(f'the link asks for {what} "{asked}", {problem}')
            return int(asked)

        return cls(number("step", step), given.get("node", ""), number("graph", 0))

    def __str__(self) -> str:
        fields = {"step": self.step, "node": self.node} if self.node else {"step": self.step}
        fields = {"graph": self.graph, **fields} if self.graph else fields
        return "" if self == Link() else f"#{urlencode(fields, safe='/:', errors='replace')}"
