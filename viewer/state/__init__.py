"""What the page shows, as plain objects. Nothing here imports Dash."""

from passlens.viewer.state.session import Dialog, Notice, Question, Session

__all__ = ["Dialog", "Notice", "Question", "Session"]
