"""Runs cut-outs, on whatever the dialect of each node provides."""

from passlens.core.verify.engines.dispatch import Engines
from passlens.core.verify.engines.results import Cause, Data, Failure

__all__ = ["Cause", "Data", "Engines", "Failure"]
