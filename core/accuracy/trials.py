"""Runs the changed model with some of its ops in float, and compares the outputs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from passlens.core.accuracy.batches import Batches
from passlens.core.accuracy.findings import OutputNoise
from passlens.core.accuracy.precision import Precision
from passlens.core.accuracy.report import OutputAccuracy
from passlens.core.accuracy.restoring import Restorer
from passlens.core.accuracy.running import Runner, Tensors, hides_rounding, inputs_of, stacked
from passlens.core.errors import UsageError
from passlens.core.graph import Graph, Value, topological
from passlens.core.graph.ends import model_outputs
from passlens.core.verify.cutout import reads
from passlens.core.verify.evaluation import Results, size_of

Outputs = tuple[OutputAccuracy, ...]

_BATCHES_AT_ONCE = 16
_HELD_BYTES = 256 << 20


def least_db(outputs: Outputs) -> float | None:
    return min((each.db for each in outputs if each.db is not None), default=None)


class Trials:
    """A trial is given by the leads of the counterparts that it keeps in float."""

    def __init__(self, precision: Precision, batches: Batches, runner: Runner) -> None:
        self.precision, self.restorer = precision, Restorer(precision)
        self._pairing, self._batches, self._runner = precision.pairing, batches, runner
        self._exact: list[Tensors] = []
        self._tried: dict[frozenset[int], Outputs] = {}
        self._numbers: dict[Hashable, int] = {}
        self._held: dict[tuple[int, int, int], Results] = {}
        """By the group of batches, the node's number and the port."""
        self._room = 0

    def outputs(self, leads: frozenset[int]) -> Outputs:
        """Raises UsageError if the model would not run."""
        if leads not in self._tried:
            noise = self._measure(self.restorer.restored(leads)[0])
            if leads and (problems := [text for text in noise.problems if text not in self._old]):
                raise UsageError(f"the nodes cannot be kept in float, for then {problems[0]}")
            self._tried[leads] = noise.result()
        return self._tried[leads]

    def start_from(self, leads: frozenset[int]) -> None:
        """Hold this trial's tensors, so that later ones run only from where they differ."""
        self.forget_tensors()
        self._room = _HELD_BYTES
        self._measure(self.restorer.restored(leads)[0])
        self._room = 0

    def forget_tensors(self) -> None:
        self._held, self._numbers, self._room = {}, {}, 0

    @cached_property
    def _old(self) -> dict[str, None]:
        """What could not be compared even without a cure."""
        return self._measure(self._pairing.after).problems

    def _measure(self, graph: Graph) -> OutputNoise:
        pairing, before = self._pairing, self._pairing.before
        noise, sources = OutputNoise(pairing.outputs), model_outputs(graph)
        now = {value: sources[name] for name, value in model_outputs(pairing.after).items()}
        numbers = self._numbered(graph) if self._held or self._room else {}
        for group, (fed, size) in enumerate(self._groups()):
            if group == len(self._exact):
                wanted, strict = (
                    (p.before for p in pairing.outputs.values()),
                    hides_rounding(before),
                )
                self._exact.append(self._runner.compute(before, wanted, fed.get, size, strict))
            found = self._run(graph, numbers, group, inputs_of(pairing, fed), size)
            noise.add(self._exact[group], {old: found[new] for old, new in now.items()})
        return noise

    def _run(
        self, graph: Graph, numbers: Mapping[int, int], group: int, fed: Tensors, size: int
    ) -> Tensors:
        def given(value: Value) -> Results | None:
            return fed.get(value) or self._held.get(
                (group, numbers.get(value.node, -1), value.port)
            )

        def hold(value: Value, results: Results) -> None:
            if (taken := size_of(results)) <= self._room:
                self._room -= taken
                self._held[group, numbers[value.node], value.port] = results

        wanted, keep = model_outputs(graph).values(), hold if self._room else None
        return self._runner.compute(graph, wanted, given, size, hides_rounding(graph), keep)

    def _numbered(self, graph: Graph) -> dict[int, int]:
        """Nodes of two trials get the same number if they compute the same from the same."""
        numbers: dict[int, int] = {}
        for node in map(graph.__getitem__, topological(graph)):
            if node.scope is None:
                is_new = node.id not in self._pairing.after
                own = (node.label, node.full_op, repr(node.attrs), node.data) if is_new else node.id
                sources = [(numbers.get(v.node), v.port) for v in reads(graph, node.id)]
                numbers[node.id] = self._numbers.setdefault((own, *sources), len(self._numbers))
        return numbers

    def _groups(self) -> Iterator[tuple[Tensors, int]]:
        batches = self._runner.batches(self._pairing.before, self._batches)
        while group := list(islice(batches, _BATCHES_AT_ONCE)):
            yield stacked(group), len(group)
