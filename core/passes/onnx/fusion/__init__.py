"""Rules that let one operation do the work of its neighbours."""

from passlens.core.rewrite.passes import Pass

FUSION: tuple[Pass, ...] = ()
