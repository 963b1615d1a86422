"""How many wrong versions of the built-in rules the numeric check catches.

Whether a mutant changes a result is decided without the checker: the whole model runs before and
after on onnxruntime, on inputs and with a tolerance of this file's own.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import io
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any
from unittest import mock

import numpy as np
import onnx
import pytest

from benchmarks.measure import print_table
from benchmarks.mutation import Mistake, Mutant, mutants_of
from passlens import load
from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.verifier import Verifier
from passlens.core.dialects.onnx.engine.isolated import IsolatedRuntime
from passlens.core.dialects.onnx.files import to_proto
from passlens.core.errors import PasslensError
from passlens.core.graph import Array, Delta, Dialect, Graph, Value
from passlens.core.graph.ends import model_inputs
from passlens.core.passes import built_in_passes
from passlens.core.process.child import CrashError
from passlens.core.rewrite import GraphView
from passlens.core.rewrite.outcome import Outcome, Verdict
from passlens.core.rewrite.rule import Rule
from passlens.core.rewrite.workspace import Workspace
from passlens.core.verify.check import Check
from passlens.core.verify.engines import Engines, Failure
from passlens.viewer.examples import EXAMPLES

RANDOM_GRAPHS = 150
_TESTS = Path(__file__).parents[1] / "tests" / "core"
_TESTED = (
    "passes",
    *(f"dialects/onnx/passes/{f}" for f in ("cleaning", "folding", "fusion", "merging")),
)
_MOST_PLACES = 1500
_MOST_REWRITES = 24
_MOST_WRONG = 3
_TRIALS = ((2, 3, 5), (1, 1, 1), (4, 7, 2), (3, 3, 3), (1, 6, 9), (5, 1, 4))
"""The sizes that a model's symbols take. The first three have small values, the rest large."""
_RULES = [each for each in built_in_passes() if isinstance(each, Rule)]


class Oracle:
    """Runs whole models. TensorFlow's and OpenVINO's run on the numpy kernels."""

    def __init__(self) -> None:
        self.runtime = IsolatedRuntime(20)
        self._engines = Engines(20)

    def run(self, graph: Graph, feeds: Sequence[dict[str, Array]]) -> list[list[Any] | None]:
        """The outputs for each feed, or None where it fails."""
        try:
            if graph.info.format is Dialect.ONNX:
                rows: list[Any] = self.runtime.run(to_proto(graph), feeds, fresh=True)
            else:
                ids = {node.label: node.id for node in model_inputs(graph)}
                keyed = ({ids[name]: data for name, data in feed.items()} for feed in feeds)
                rows = self._engines.run(graph, list(keyed))
        except (CrashError, PasslensError):
            return [None] * len(feeds)
        return [None if isinstance(row, str | Failure) else row for row in rows]


@dataclass(eq=False)
class Subject:
    """A model on which rules are tried."""

    name: str
    graph: Graph
    oracle: Oracle

    @cached_property
    def space(self) -> Workspace:
        return Workspace(self.graph)

    @cached_property
    def _feeds(self) -> list[dict[str, Array]]:
        return [_feed(self.graph, trial) for trial in range(len(_TRIALS))]

    @cached_property
    def _expected(self) -> list[list[Any] | None]:
        """A model that draws random numbers has no results to keep."""
        first = self.oracle.run(self.graph, self._feeds)
        draws = any(
            op.startswith(("Random", "Bernoulli", "Multin")) for op in self.graph.op_counts()
        )
        return [None] * len(first) if draws else first

    def is_changed_by(self, delta: Delta) -> bool:
        if not any(self._expected):
            return False
        after = self.graph.fork()
        after.apply(delta)
        halves = any(
            self.space.facts(Value(node.id)).dtype == np.float16
            for node in self.graph
            if node.outputs
        )
        rows = zip(self._expected, self.oracle.run(after, self._feeds), strict=True)
        return any(
            was is not None and (now is None or not _agree(was, now, 3e-2 if halves else 1e-3))
            for was, now in rows
        )


@dataclass(frozen=True)
class Place:
    """Where a rule's pattern fits, and what the unchanged rule does there."""

    subject: Subject
    rule: Rule
    anchor: int
    delta: Delta | None


def _feed(graph: Graph, trial: int) -> dict[str, Array]:
    rng, sizes, feed = np.random.default_rng(trial), dict[object, int](), {}
    for node in model_inputs(graph):
        fact = node.outputs[0].stated
        if fact is None or fact.dtype is None:
            continue
        shape = [
            size
            if isinstance(size, int)
            else sizes.setdefault(size, _TRIALS[trial][len(sizes) % 3])
            for size in (fact.shape if fact.shape is not None else (2, 3))
        ]
        values: Array = rng.normal(0, 1.5 if trial < len(_TRIALS) / 2 else 10, shape)
        if fact.dtype.kind in "biu":
            values = np.round(values * trial).astype(int) if fact.dtype.kind != "b" else values > 0
        feed[node.label] = np.asarray(values).astype(fact.dtype)
    return feed


def _agree(was: Any, now: Any, tolerance: float) -> bool:
    if isinstance(was, list) and isinstance(now, list):
        pairs = zip(was, now, strict=False)
        return len(was) == len(now) and all(_agree(a, b, tolerance) for a, b in pairs)
    was, now = np.asarray(was), np.asarray(now)
    if (was.dtype, was.shape) != (now.dtype, now.shape):
        return False
    if was.dtype.kind != "f":
        return bool(np.array_equal(was, now))
    scale = float(np.abs(was[np.isfinite(was)]).max(initial=1e-2))
    return bool(np.allclose(now, was, tolerance, tolerance * scale, equal_nan=True))


def _texts_in_tests() -> list[str]:
    """The rules' tests build most models from templates, so they are run to get them."""
    folders = [str(_TESTS / name) for name in _TESTED]
    spy = mock.patch("onnx.parser.parse_model", wraps=onnx.parser.parse_model)
    with spy as parser, contextlib.redirect_stdout(io.StringIO()):
        pytest.main(["-q", "-p", "no:cacheprovider", *folders])
    return list(dict.fromkeys(call.args[0] for call in parser.call_args_list))


def _sources(random_graphs: int) -> Iterator[tuple[str, Any]]:
    """The rules' examples, the bundled models, those in the rules' tests, and random graphs."""
    yield from ((each.name, each.example) for each in _RULES if each.example)
    yield from ((each.path.name, each.path) for each in EXAMPLES)
    yield from ((f"test model {at}", text) for at, text in enumerate(_texts_in_tests()))
    random_model = importlib.import_module(
        "tests.core.dialects.onnx.passes.test_random_graphs"
    ).random_model
    yield from ((f"random graph {seed}", random_model(seed)[0]) for seed in range(random_graphs))


def subjects(oracle: Oracle, random_graphs: int) -> Iterator[Subject]:
    """Each model at the start, in the middle and at the end of a run, where other rules fit."""
    for name, source in _sources(random_graphs):
        with contextlib.suppress(PasslensError):  # some tests are of broken models
            debugger = load(source)
            steps = len(debugger.run(keep_going=True))
            every = steps if debugger.graph.info.format is not Dialect.ONNX else 0
            for position in sorted({0, steps // 2, steps, *range(every)}):
                debugger.jump(position)
                yield Subject(f"{name} after step {position}", debugger.graph.fork(), oracle)


def places_by_function(models: Sequence[Subject]) -> dict[FunctionType, list[Place]]:
    """The functions of the built-in passes, each with the places at which a rule calls it."""
    modules = [m for name, m in sys.modules.items() if _is_of_a_pass(name)]
    found = [getattr(each, "function", each) for m in modules for each in vars(m).values()]
    functions = {
        each.__code__: each
        for each in found
        if inspect.isfunction(each) and _is_of_a_pass(each.__module__)
    }
    places, called = defaultdict(list), dict[CodeType, None]()

    def note(frame: FrameType, *_: object) -> None:
        if frame.f_code in functions:
            called[frame.f_code] = None

    for subject in models:
        for rule in _RULES:
            if rule.obstacle(GraphView(subject.space)):
                continue
            for node in filter(rule.may_end_on, subject.graph):
                called.clear()
                sys.settrace(note)
                outcome = rule.attempt(subject.space, node.id)
                sys.settrace(None)
                for code in called:
                    places[functions[code]].append(Place(subject, rule, node.id, outcome.delta))
    return places


def wrong_rewrites(mutant: Mutant, places: Sequence[Place]) -> Iterator[tuple[Subject, Outcome]]:
    """The first few of the mutant's rewrites that change a model's results."""
    tried = wrong = 0
    for place in places[:_MOST_PLACES]:
        with mutant.in_place():
            outcome = place.rule.attempt(place.subject.space, place.anchor)
        if (
            outcome.verdict is not Verdict.MATCHES
            or not outcome.delta
            or outcome.delta == place.delta
        ):
            continue
        tried += 1
        if place.subject.is_changed_by(outcome.delta):
            wrong += 1
            yield place.subject, outcome
        if tried == _MOST_REWRITES or wrong == _MOST_WRONG:
            return


def whole_check(verifier: Verifier, outcome: Outcome) -> Check:
    """What `run --verify` says of the whole model, if the rewrite is its only step."""
    where = outcome.anchor, outcome.nodes, outcome.names
    step = Step(outcome.pass_name, Status.APPLIED, *where, delta=outcome.delta or Delta())
    return verifier.whole([step], 1)


def measure(random_graphs: int = RANDOM_GRAPHS) -> tuple[dict[Mistake, Counter[str]], list[str]]:
    """The counts for each kind of mistake, and a line for each wrong rewrite that was missed."""
    oracle, counts, missed = Oracle(), {kind: Counter[str]() for kind in Mistake}, []
    with Engines() as engines, contextlib.closing(oracle.runtime):
        for function, places in places_by_function(list(subjects(oracle, random_graphs))).items():
            for mutant in mutants_of(function):
                at_step, at_all = [], []
                for subject, outcome in wrong_rewrites(mutant, places):
                    verifier = Verifier(
                        internals(Debugger(subject.graph)).finders, [], engines=engines
                    )
                    check = verifier.check([], 0, outcome)
                    at_step.append(check.verdict == "differs")
                    if not at_step[-1]:
                        check = whole_check(verifier, outcome)
                    at_all.append(check.verdict == "differs")
                    if not at_all[-1]:
                        where = f"{outcome.pass_name} at {outcome.names[0]} of {subject.name}"
                        missed.append(f"{mutant}, {where}: {check}")
                counts[mutant.mistake].update(
                    mutants=1,
                    wrong=bool(at_step),
                    at_step=any(at_step),
                    at_all=any(at_all),
                    rewrites=len(at_step),
                    rewrites_at_step=sum(at_step),
                    rewrites_at_all=sum(at_all),
                )
    return counts, missed


def run(models: Path, scratch: Path) -> None:
    counts, missed = measure()
    rows = [*counts.items(), ("all", sum(counts.values(), Counter[str]()))]
    caught = ("Caught at the step", "Caught at all")
    print_table(
        ("Mistake", "Mutants", "Change a result", *caught, "Wrong rewrites", *caught),
        (
            (
                *(kind, n["mutants"], n["wrong"]),
                *(_share(n[key], n["wrong"]) for key in ("at_step", "at_all")),
                n["rewrites"],
                *(_share(n[key], n["rewrites"]) for key in ("rewrites_at_step", "rewrites_at_all")),
            )
            for kind, n in rows
        ),
    )
    for line in missed:
        print(f"- missed: {line}")


def _share(part: int, whole: int) -> str:
    return f"{part} ({part / max(whole, 1):.1%})"


def _is_of_a_pass(module: str) -> bool:
    return module.startswith("passlens.core.") and ".passes." in module
