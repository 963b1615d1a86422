"""What an edit must do to keep the order in which a dialect's nodes run."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.rewrite.draft import Draft


class ControlFlow:
    """Watches one draft as it is finished. By default data alone orders nodes."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def prepare(self) -> None:
        """Nothing has gone yet."""

    def removing(self, node: int) -> None:
        """The node is unread, and is about to go with its bodies."""

    def released(self, prerequisite: int, node: int) -> None:
        """A control edge has gone with the node."""

    def finish(self) -> None:
        """All that is unread has gone. Add edges to the draft, or refuse it."""
