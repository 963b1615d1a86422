"""Which passes are on, and the order in which they take their turns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from passlens.core.adapters.black_box import BlackBox
from passlens.core.debugger.history import Cursor, Step
from passlens.core.dialects.registry import definitions
from passlens.core.errors import UsageError, unknown_name
from passlens.core.graph import Dialect
from passlens.core.passes import ALWAYS_ON, built_in_passes
from passlens.core.passes.clean_up import clean_up
from passlens.core.rewrite.passes import Pass
from passlens.core.rewrite.schedule import broken_constraints, order_passes

DEFAULT = "default"
_ALWAYS = frozenset(each.name for each in ALWAYS_ON)


@dataclass(frozen=True)
class Turn:
    """`owner` is the pass itself, or the pass that asked for this clean-up."""

    runs: Pass
    owner: Pass


@dataclass(frozen=True)
class Pipeline:
    """`passes` holds every known pass in order, whether on or off."""

    passes: tuple[Pass, ...]
    on: frozenset[str]
    reordered: bool = False

    @classmethod
    def build(
        cls,
        own: Sequence[Pass] = (),
        only: Iterable[str] | None = None,
        skip: Iterable[str] = (),
        installed: Sequence[Pass] = (),
        opset: int | None = None,
        python: Path | None = None,
    ) -> Pipeline:
        """Without `only`, the user's own passes are on if there are any, else the default ones.

        Another optimiser's passes are there only if `only` names them.
        """
        only = None if only is None else list(only)
        taken = {each.name for each in (*own, *installed)}
        makers = {n: make for each in definitions() for n, make in each.passes.tools.items()}
        named = (name.partition("-")[0] for name in only or () if name not in taken)
        tools = {tool: makers[tool](python) for tool in dict.fromkeys(named) if tool in makers}
        borrowed = [each for members in tools.values() for each in members]
        upgrades = filter(None, (each.passes.upgrade for each in definitions()))
        upgrade = [] if opset is None else [make(opset) for make in upgrades]
        always = _ALWAYS | {each.name for each in upgrade}
        passes = _in_order([*upgrade, *built_in_passes(), *installed, *borrowed], own)
        names = {tool: {each.name for each in members} for tool, members in tools.items()}
        names |= {each.name: {each.name} for each in passes}
        names[DEFAULT] = {each.name for each in (*built_in_passes(), *installed) if each.enabled}

        def expand(chosen: Iterable[str]) -> set[str]:
            for name in (chosen := list(chosen)):
                if name not in names:
                    raise unknown_name("pass", name, [*names, *makers])
            return {member for name in chosen for member in names[name]}

        if only is None:
            only = [each.name for each in own if each.enabled] if own else [DEFAULT]
        for name in always.intersection(skip := list(skip)):
            raise UsageError(f"{name} always runs, so it cannot be skipped")
        return cls(passes, frozenset(expand(only) - expand(skip) | always))

    def misfits(self, named: Iterable[str], dialect: Dialect) -> list[str]:
        """A sentence for each of these passes, or optimisers, that is for other dialects."""
        sentences = []
        for name in dict.fromkeys(named):
            family = (each for each in self.passes if each.name.partition("-")[0] == name)
            members = [self[name]] if name in self else list(family)
            if members and not any(each.suits(dialect) for each in members):
                sentences.append(f"{name} cannot run: {members[0].misfit(dialect)}")
        return sentences

    def __getitem__(self, name: str) -> Pass:
        return self.passes[self.position(name)]

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def position(self, name: str) -> int:
        if name not in self._positions:
            if isinstance(name, Pass):
                raise UsageError(f'give the pass by its name, "{name.name}"')
            raise unknown_name("pass", name, self._positions)
        return self._positions[name]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {each.name: at for at, each in enumerate(self.passes)}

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

    @cached_property
    def held_back(self) -> dict[str, str]:
        """The passes that do not run in this company, each with the reason."""
        chosen = [self[name] for name in self.on - _ALWAYS]
        if chosen and all(isinstance(each, BlackBox) and not each.clean_up for each in chosen):
            return {clean_up.name: "only other tools are on, so their result stays as they made it"}
        return {}

    def turn_of(self, name: str) -> int:
        """The turn of a pass, or if it is off, of the next one that is on."""
        start = self.position(name)
        later = (at for at, t in enumerate(self.turns) if self.position(t.owner.name) >= start)
        return next(later, len(self.turns))

    def cursor_after(self, last: Step | None) -> Cursor:
        """Where the schedule stands after a step, which another pipeline may have taken."""
        if last is None or last.cursor.owner not in self:
            return Cursor(last.cursor.round if last else 1)
        cursor = last.cursor
        if [t.owner.name for t in self.turns[cursor.turn : cursor.turn + 1]] == [cursor.owner]:
            return cursor
        return cursor._replace(turn=self.turn_of(cursor.owner))

    def switched(self, name: str, on: bool) -> Pipeline:
        if self[name].name in _ALWAYS and not on:
            raise UsageError(f"{name} always runs, so it cannot be switched off")
        return replace(self, on=self.on | {name} if on else self.on - {name})

    def narrowed(self, only: Iterable[str] | None, skip: Iterable[str]) -> Pipeline:
        """Choose among the passes that are here, as `build` does."""
        pipeline = self
        if only is not None:
            default = {
                each.name for each in built_in_passes() if each.enabled and each.name in self
            }
            chosen = (default if name == DEFAULT else {self[name].name} for name in only)
            pipeline = replace(self, on=(self.on & _ALWAYS).union(*chosen))
        for name in skip:
            pipeline = pipeline.switched(name, on=False)
        return pipeline

    def moved(self, name: str, position: int) -> Pipeline:
        """Put a pass at this index of `passes`, whatever its constraints say."""
        passes = [each for each in self.passes if each is not self[name]]
        passes.insert(position, self[name])
        return replace(self, passes=tuple(passes), reordered=True)

    def ordered(self, names: Sequence[str]) -> Pipeline:
        """Let these passes trade places so that they run in the order given."""
        chosen = [self[name] for name in dict.fromkeys(names)]
        queue = iter(chosen)
        passes = tuple(next(queue) if each in chosen else each for each in self.passes)
        return self if passes == self.passes else replace(self, passes=passes, reordered=True)

    def warnings(self) -> list[str]:
        """A sentence for each before or after constraint that the order breaks."""
        return broken_constraints(self.passes, self.on) if self.reordered else []

    def with_own(self, old: Sequence[Pass], new: Sequence[Pass]) -> Pipeline:
        """Exchange the user's passes for their edited versions, keeping switches and order."""
        replaced = {each.name for each in old}
        others = {each.name: each for each in (*built_in_passes(), *self.passes) if each not in old}
        passes = _in_order(list(others.values()), new)
        on = self.on - replaced
        on |= {p.name for p in new if p.name in self.on or (p.enabled and p.name not in replaced)}
        edited = Pipeline(passes, on)
        kept = [each.name for each in self.passes if each.name in edited]
        return edited.ordered(kept) if self.reordered else edited


def _in_order(standard: Sequence[Pass], own: Sequence[Pass]) -> tuple[Pass, ...]:
    """A user's pass takes the place of the standard one of the same name."""
    hidden = {each.name for each in own} - _ALWAYS
    return tuple(order_passes([*(each for each in standard if each.name not in hidden), *own]))
