"""The options of `passlens accuracy` that keep nodes in float."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.errors import UsageError
from passlens.viewer.cli.run import refuse_outputs
from passlens.viewer.cli.terminal import counting, say

if TYPE_CHECKING:
    from passlens.core.accuracy.accuracy import Accuracy
    from passlens.core.accuracy.cure import Cure


@dataclass(frozen=True, slots=True)
class Cured:
    """What was done: `--keep` first, and then the search."""

    cures: tuple[Cure, ...]
    nodes_to_exclude: list[str]
    unnamed: int

    @property
    def shortfall(self) -> str:
        return self.cures[-1].shortfall

    def as_json(self) -> dict[str, Any]:
        from passlens.core.accuracy.report import json_db

        first, last = self.cures[0], self.cures[-1]
        return {
            "kept": [name for cure in self.cures for name in cure.kept],
            "quantised": first.quantised,
            "was_db": json_db(first.was_db),
            "db": json_db(last.db),
            "target_db": last.target_db,
            "shortfall": last.shortfall or None,
            "nodes_to_exclude": self.nodes_to_exclude,
        }

    def describe(self) -> None:
        for cure in self.cures:
            say(str(cure))
        if (last := self.cures[-1]).rounded_for and last.target_db is None:
            readers = ", ".join(last.rounded_for)
            say(f"results are still rounded for {readers}; --with-readers keeps those too")
        if self.nodes_to_exclude:
            say(f"nodes_to_exclude = {json.dumps(self.nodes_to_exclude)}")
        if self.unnamed:
            say(f"that list lacks the nodes that have no name: {self.unnamed:,}")
        if self.shortfall:
            say(self.shortfall)


@dataclass(frozen=True, slots=True)
class CureOptions:
    keep: list[str]
    with_readers: bool
    target: float | None
    most: int | None
    trials: int | None
    output: Path | None
    overwrite: bool

    def __post_init__(self) -> None:
        if self.with_readers and not self.keep:
            raise UsageError("--with-readers needs --keep")
        if self.target is None and (self.most or self.trials):
            raise UsageError(f"{'--most' if self.most else '--trials'} needs --target")
        if self.output and self.target is None and not self.keep:
            raise UsageError("--output needs --keep or --target")

    def cure(self, found: Accuracy) -> Cured | None:
        """Take the steps that the options ask for."""
        from passlens.core.accuracy.search import TRIALS
        from passlens.core.debugger.outputs import Output

        debugger, cures, trials = found.debugger, [], self.trials or TRIALS
        if self.output:
            outputs = [Output.model("--output", debugger.graph, self.output)]
            refuse_outputs(debugger, outputs, self.overwrite)
        if self.keep:
            names = [name for text in self.keep for name in _names(found, text)]
            cures.append(found.keep(names, with_readers=self.with_readers))
        if self.target is not None:
            with counting("searching", lambda: trials) as advance:
                cure = found.search(
                    self.target, most=self.most, trials=trials, progress=lambda at, _: advance(at)
                )
            found.apply(cure)
            cures.append(cure)
        if not cures:
            return None
        named = found.nodes_to_exclude
        return Cured(tuple(cures), named, len(set(found.kept).difference(named)))

    def save(self, found: Accuracy) -> list[str]:
        """Returns what to tell the user."""
        if self.output is None:
            return []
        notes = found.debugger.save(self.output, overwrite_input=self.overwrite)
        return [*(f"note: {note}" for note in notes), f"wrote {self.output}"]


def _names(found: Accuracy, text: str) -> list[str]:
    """A comma separates names, unless it is part of one."""
    return [text] if found.before.name_count(text) else [n for n in text.split(",") if n]
