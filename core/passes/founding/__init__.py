"""The five founding rules and their neighbours in the order."""

from passlens.core.rewrite.passes import Pass

FOUNDING: tuple[Pass, ...] = ()
