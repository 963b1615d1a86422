"""The tabs of the right column. Each value is the tab's label."""

from enum import StrEnum


class PassTab(StrEnum):
    MATCHES = "Matches"
    CHECK = "Check"
    MISSES = "Misses"
    WHY = "Why not"
    RULE = "Rule"


class NodeTab(StrEnum):
    DETAILS = "Details"
    TENSOR = "Tensor"
    LINEAGE = "Lineage"
    EDIT = "Edit"
