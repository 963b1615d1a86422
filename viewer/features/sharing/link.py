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

    @classmethod
    def to(cls, session: Session) -> Link:
        node = session.selected
        return cls(session.history.position, "" if node is None else session.graph[node].label)

    @classmethod
    def parse(cls, fragment: str, step: int) -> Link:
        """`step` serves if the fragment names none."""
        given = dict(parse_qsl(fragment.removeprefix("#")))
        asked = given.get("step", str(step))
        if not asked.isdecimal() or len(asked) > _MOST_DIGITS:
            raise UsageError(f'the link asks for step "{asked}", which is not a step\'s number')
        return cls(int(asked), given.get("node", ""))

    def __str__(self) -> str:
        fields = {"step": self.step, "node": self.node} if self.node else {"step": self.step}
        return "" if self == Link() else f"#{urlencode(fields, safe='/:', errors='replace')}"
