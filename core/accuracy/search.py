"""Searches for a small set of ops to keep in float.

Trying one op at a time fails where several faults each spoil the outputs alone. So the noisiest
ops are kept in ever larger numbers until the target is met. There, what each is worth shows when
it is left out. The set is built again from the most valuable, and then pruned.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import replace

from passlens.core.accuracy.cure import Cure, Trials, least_db
from passlens.core.accuracy.measure import Progress
from passlens.core.accuracy.report import Report, db_text
from passlens.core.errors import UsageError

Leads = frozenset[int]

TRIALS = 300
_LEAST_POOL = 16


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
        self._rank: dict[int, int] = {}

    @property
    def _done(self) -> int:
        return len(self._seen) - 1

    def run(self, report: Report) -> Cure:
        is_spent = False
        try:
            if not self._meets(frozenset()):
                pool = self._pool(report)
                if self._meets(pool):
                    self._shrink(self._pruned(self._rebuilt(pool)))
        except _OutOfTrialsError:
            is_spent = True
        size = self._precision.count
        allowed = (leads for leads in self._seen if size(leads) <= self._most)
        best = max(allowed, key=lambda s: (min(self._seen[s], self._target), -size(s), self._db(s)))
        shortfall = "" if self._meets(best) else self._shortfall(is_spent)
        cure = self._trials.cure(best)
        return replace(cure, target_db=self._target, trials=self._done, shortfall=shortfall)

    def _shortfall(self, is_spent: bool) -> str:
        missed = f"{self._target:g} dB was not reached"
        if sizes := [self._precision.count(leads) for leads in self._seen if self._meets(leads)]:
            return f"{missed}: the smallest set found that reaches it has {min(sizes):,} nodes"
        if is_spent:
            return f"{missed} in the {self._limit:,} trials allowed"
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

    def _pool(self, report: Report) -> Leads:
        """The noisiest ops, each with those for which it rounds: enough to meet the target."""
        precision, pairing = self._precision, self._precision.pairing
        noisy = [pairing.of_op[node.id] for node in report.ranked]
        ranked: dict[int, None] = {}
        ends = []
        for each in (*noisy, *pairing.counterparts):
            readers = precision.rounding_for(each)
            is_needed = each.lead in precision.quantised or not readers
            own = [each] if is_needed and precision.can_keep(each) else []
            ranked.update(dict.fromkeys(one.lead for one in (*own, *readers)))
            ends.append(len(ranked))
        order = list(ranked)

        def first(count: int) -> Leads:
            return frozenset(order[: ends[min(bisect_left(ends, count), len(ends) - 1)]])

        count = 1
        while not self._meets(first(count)) and len(first(count)) < len(order):
            count = 2 * max(len(first(count)), 1)
        pool = first(count)
        # The local figures may have passed over an op that matters more.
        wider = first(_LEAST_POOL) if 1 < len(pool) < _LEAST_POOL else pool
        self._rank |= {lead: at for at, lead in enumerate(order)}
        return wider if self._meets(wider) else pool

    def _by_worth(self, leads: Leads) -> list[int]:
        """The op that is missed most comes first. With few trials left, they are tried in runs."""
        order = sorted(leads, key=self._rank.__getitem__)
        length = math.ceil(len(order) / max((self._limit - self._done) // 2, 1)) or 1
        runs = [order[at : at + length] for at in range(0, len(order), length)]
        runs.sort(key=lambda run: self._db(leads.difference(run)))
        return [lead for run in runs for lead in run]

    def _rebuilt(self, pool: Leads) -> list[int]:
        order = self._by_worth(pool)
        counts = range(len(order))
        return order[: bisect_left(counts, True, key=lambda n: self._meets(frozenset(order[:n])))]

    def _pruned(self, order: list[int]) -> Leads:
        kept = frozenset(order)
        for lead in reversed(order):
            if self._meets(kept - {lead}):
                kept -= {lead}
        return kept

    def _shrink(self, kept: Leads) -> None:
        """Try the best of a set that is too large, so that there is something to offer."""
        while self._precision.count(kept) > self._most:
            order = self._by_worth(kept)
            excess = self._precision.count(kept) - int(self._most)
            kept = frozenset(order[: -max(min(excess, len(order)) // 2, 1)])
        self._db(kept)
