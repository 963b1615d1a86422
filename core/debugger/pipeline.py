"""Which passes are on, and the order in which they take their turns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from passlens.core.errors import UsageError, unknown_name
from passlens.core.passes import ALWAYS_ON, BUILT_IN
from passlens.core.passes.clean_up import clean_up
from passlens.core.rewrite.passes import Pass
from passlens.core.rewrite.schedule import order_passes

DEFAULT = "default"


@dataclass(frozen=True)
class Pipeline:
    """`passes` holds every known pass in order, whether on or off."""

    passes: tuple[Pass, ...]
    on: frozenset[str]

    @classmethod
    def build(
        cls,
        own: Sequence[Pass] = (),
        only: Iterable[str] | None = None,
        skip: Iterable[str] = (),
    ) -> Pipeline:
        """Without `only`, the user's own passes are on if there are any, else the built-in ones."""
        passes = tuple(order_passes([*BUILT_IN, *own]))
        names = {each.name: {each.name} for each in passes}
        names[DEFAULT] = {each.name for each in BUILT_IN if each.enabled}

        def expand(chosen: Iterable[str]) -> set[str]:
            for name in (chosen := list(chosen)):
                if name not in names:
                    raise unknown_name("pass", name, names)
            return {member for name in chosen for member in names[name]}

        if only is None:
            only = [each.name for each in own if each.enabled] if own else [DEFAULT]
        always = {each.name for each in ALWAYS_ON}
        for name in always.intersection(skip := list(skip)):
            raise UsageError(f"{name} always runs, so it cannot be skipped")
        return cls(passes, frozenset(expand(only) - expand(skip) | always))

    def __getitem__(self, name: str) -> Pass:
        if name not in self._by_name:
            raise unknown_name("pass", name, self._by_name)
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Pass]:
        return {each.name: each for each in self.passes}

    @cached_property
    def turns(self) -> tuple[Turn, ...]:
        """One round: each pass that is on, followed by a clean-up if it asks for one."""
        turns = []
        for each in self.passes:
            if each.name in self.on:
                turns.append(Turn(each, each))
                if each.clean_up:
                    turns.append(Turn(clean_up, each))
        return tuple(turns)


@dataclass(frozen=True)
class Turn:
    """`owner` is the pass itself, or the pass that asked for this clean-up."""

    runs: Pass
    owner: Pass
