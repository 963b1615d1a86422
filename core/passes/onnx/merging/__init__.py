"""Rules that make one node of a chain of like ones."""

from passlens.core.rewrite.passes import Pass

MERGING: tuple[Pass, ...] = ()
