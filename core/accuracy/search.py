"""Searches for a small set of ops to keep in float.

The few ops with the worst local figures are tried first, which finds a single fault quickly. Beyond
that, keeping one op more says little, since the other ops' noise drowns its own. So each op is
weighed by the noise at the outputs when it alone is quantised. The heaviest are kept until the
target is met, and then each is dropped again if the target holds without it.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import replace
from heapq import heappop, heappush
from itertools import chain

from passlens.core.accuracy.cure import Cure, cure_of
from passlens.core.accuracy.measure import Progress
from passlens.core.accuracy.report import Report, db_text
from passlens.core.accuracy.trials import Trials, least_db
from passlens.core.errors import UsageError
from passlens.core.wording import counted

Leads = frozenset[int]

TRIALS = 300
_FIRST_TRIES = (1, 2, 4)
_FEW = 4
_FAINT_DB = 12
"""Noise that is this far below what the target allows is not traced to single ops."""


class _OutOfTrialsError(Exception):
    pass


def check_search(target_db: float, most: int | None, trials: int) -> None:
    if not math.isfinite(target_db):
        raise UsageError(f"the target must be a number of decibels, not {target_db}")
    if trials < 1 or (most is not None and most < 1):
        raise UsageError("a search needs at least one trial, and one node to keep")


class Search:
    """It keeps no more than `most` ops, and runs the model no more than `limit` times."""

    def __init__(
        self, trials: Trials, target_db: float, most: int | None, limit: int, progress: Progress
    ) -> None:
        self._trials, self._precision = trials, trials.precision
        self._target, self._limit, self._progress = target_db, limit, progress
        self._most = math.inf if most is None else most
        if (start := least_db(trials.outputs(frozenset()))) is None:
            raise UsageError("no output holds real numbers, so there is no ratio to search for")
        self._seen: dict[Leads, float] = {frozenset(): start}

    @property
    def _done(self) -> int:
        return len(self._seen) - 1

    def run(self, report: Report) -> Cure:
        is_spent = False
        try:
            if not self._meets(frozenset()):
                self._shrink(self._found(self._suspects(report)))
        except _OutOfTrialsError:
            is_spent = True
        finally:
            self._trials.forget_tensors()
        size = self._precision.count
        allowed = (leads for leads in self._seen if size(leads) <= self._most)
        best = max(allowed, key=lambda s: (min(self._seen[s], self._target), -size(s), self._db(s)))
        shortfall = "" if self._meets(best) else self._shortfall(is_spent)
        cure = cure_of(self._trials, best)
        return replace(cure, target_db=self._target, trials=self._done, shortfall=shortfall)

    def _shortfall(self, is_spent: bool) -> str:
        missed = f"{self._target:g} dB was not reached"
        if sizes := [self._precision.count(leads) for leads in self._seen if self._meets(leads)]:
            return f"{missed}: the smallest set found that does has {counted(min(sizes), 'node')}"
        if is_spent:
            return f"{missed} in the {counted(self._limit, 'trial')} allowed"
        best = db_text(max(self._seen.values()), " dB")
        return f"{missed}: even with every paired node in float, the best is {best}"

    def _db(self, leads: Leads) -> float:
        if leads not in self._seen:
            if self._done >= self._limit:
                raise _OutOfTrialsError
            self._progress(self._done, self._limit)
            db = least_db(self._trials.outputs(leads))
            self._seen[leads] = -math.inf if db is None else db
        return self._seen[leads]

    def _meets(self, leads: Leads) -> bool:
        return self._db(leads) >= self._target

    def _suspects(self, report: Report) -> list[list[int]]:
        """Each op with those for which it rounds, the noisiest first. No op comes twice."""
        precision, pairing = self._precision, self._precision.pairing
        groups, seen = [], set[int]()
        for each in (*(pairing.of_op[node.id] for node in report.ranked), *pairing.counterparts):
            readers = precision.rounding_for(each)
            is_needed = each.lead in precision.quantised or not readers
            own = [each] if is_needed and precision.can_keep(each) else []
            if group := [one.lead for one in (*own, *readers) if one.lead not in seen]:
                seen.update(group)
                groups.append(group)
        return groups

    def _found(self, groups: list[list[int]]) -> list[int]:
        """Ops that meet the target, the most needed first, or none if it is out of reach."""
        firsts = ([*chain(*groups[:count])] for count in _FIRST_TRIES)
        first = next((order for order in firsts if self._meets(frozenset(order))), None)
        if first is not None and len(kept := self._pruned(first)) <= _FEW:
            return kept
        if not self._meets(frozenset(order := [*chain(*groups)])):
            return []
        order = self._weighed(order)
        if self._most < len(order):  # in case the trials run out before a set is that small
            self._db(frozenset(order[: int(self._most)]))
        enough = bisect_left(
            range(len(order)), True, key=lambda n: self._meets(frozenset(order[:n]))
        )
        return self._pruned(order[:enough])

    def _weighed(self, order: list[int]) -> list[int]:
        """Runs of ops are quantised alone, and the noisiest is halved, until the rest are faint."""
        everything, end = frozenset(order), self._done + (self._limit - self._done) * 2 // 3
        self._trials.start_from(everything)
        runs, single = [(-math.inf, order)], list[tuple[float, list[int]]]()
        while runs and runs[0][0] < self._target + _FAINT_DB and self._done + 2 <= end:
            _, run = heappop(runs)
            for half in filter(None, (run[: len(run) // 2], run[len(run) // 2 :])):
                weighed = self._db(everything.difference(half)), half
                heappush(runs if len(half) > 1 else single, weighed)
        shares = sorted([*single, *runs], key=lambda each: each[0] + 10 * math.log10(len(each[1])))
        return [lead for _, run in shares for lead in run]

    def _pruned(self, order: list[int]) -> list[int]:
        kept = order
        self._trials.start_from(frozenset(kept))
        for lead in reversed(order):
            if self._meets(frozenset(kept) - {lead}):
                kept = [other for other in kept if other != lead]
        return kept

    def _shrink(self, kept: list[int]) -> None:
        """Try the best of a set that is too large, so that there is something to offer."""
        while self._precision.count(frozenset(kept)) > self._most:
            fewer = ([other for other in kept if other != lead] for lead in kept[-_FEW:])
            kept = max(fewer, key=lambda order: self._db(frozenset(order)))
