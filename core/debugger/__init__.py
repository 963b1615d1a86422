"""Stepping through a pipeline, and going back."""

from passlens.core.debugger.debugger import Debugger, fork, internals
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.lineage import Lineage
from passlens.core.debugger.loading import load

__all__ = ["Debugger", "Lineage", "Status", "Step", "fork", "internals", "load"]
