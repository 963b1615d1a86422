"""What the page shows, as plain objects. Nothing here imports Dash."""

from passlens.viewer.state.messages import Dialog, Notice, Question
from passlens.viewer.state.session import Session

__all__ = ["Dialog", "Notice", "Question", "Session"]
