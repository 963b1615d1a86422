"""The difference between two graphs, as small steps that lead from one to the other."""

from passlens.core.diff.steps import changes
from passlens.core.diff.summary import Summary, same_graph, summarise

__all__ = ["Summary", "changes", "same_graph", "summarise"]
