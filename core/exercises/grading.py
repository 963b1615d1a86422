"""Runs a student's rules on a copy of an exercise's model, and judges what they did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import networkx as nx

from passlens.core.debugger.debugger import Debugger, internals
from passlens.core.debugger.extensions import Extensions, RuleSource
from passlens.core.debugger.history import Status, Step
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.errors import UsageError
from passlens.core.exercises.exercise import Exercise, Place
from passlens.core.exercises.grade import Demand, Grade, Part
from passlens.core.graph import Graph, Kind, Tensor
from passlens.core.passes import ALWAYS_ON
from passlens.core.rewrite.outcome import Verdict
from passlens.core.rule_text import RuleTextError
from passlens.core.verify.check import Check, unchecked
from passlens.core.verify.engines import Engines

_HASHED_DEPTH = 8
_IS_A_RULE = "is a rule"
_ENDS = "runs to an end"
_KEEPS = "keeps the results"


def grade(lesson: Debugger, rewrites: Sequence[str], rules: Sequence[RuleSource]) -> Grade:
    checks = internals(lesson).verification
    if not rewrites and not rules:
        raise UsageError("there is no rule to grade")
    extensions = Extensions.load(rules, checks.python)
    try:
        with checks.engines or Engines(python=checks.python) as engines:
            return Attempt(lesson, rewrites, extensions).grade(engines)
    finally:
        extensions.rest()


class Attempt:
    """One answer. Making it copies the lesson's start, so another thread may then grade it."""

    def __init__(self, lesson: Debugger, rewrites: Sequence[str], own: Extensions) -> None:
        parts = internals(lesson)
        if parts.record.exercise is None:
            raise UsageError(f"{parts.path or 'this model'} holds no exercise")
        self._exercise: Exercise = parts.record.exercise
        self._start, self._rewrites = parts.starting_graph(), rewrites
        # A rule may not choose how far off its own results may be.
        passes = [replace(each, tolerance=0.0) if each.tolerance else each for each in own.passes]
        pipeline = Pipeline.build(passes, only=[each.name for each in passes])
        self._debugger = Debugger(self._start.fork(), pipeline, extensions=own)
        internals(self._debugger).verification.settings = parts.verification.settings

    def grade(self, engines: Engines) -> Grade:
        """Call this once. It leaves the engines open."""
        debugger, exercise = self._debugger, self._exercise
        try:
            for text in self._rewrites:
                debugger.add_rewrite(text)
        except RuleTextError as error:
            return Grade((Part(Demand.RULE, _IS_A_RULE, False, str(error)),))
        internals(debugger).verification.engines = engines
        built_in = {each.name for each in ALWAYS_ON}
        names = [
            each.name for each in debugger.pipeline.passes if each.name in debugger.pipeline.on
        ]
        names = [name for name in names if name not in built_in]
        excuses = {place: self._why_not(names, place) for place in exercise.fire}
        steps = debugger.run()
        own = [step for step in steps if step.pass_name in names and step.status is Status.APPLIED]
        failed = next((step for step in steps if step.status is Status.ERROR), None)
        idle = self._idle_steps(steps)
        parts = [
            *([self._failure(Demand.RULE, _ENDS, failed.reason, failed)] if failed else []),
            *(self._fires(place, own, idle, excuses[place]) for place in exercise.fire),
            *(self._spares(place, own) for place in exercise.spare),
            self._keeps_results(steps) if not failed else _unmet(Demand.RESULTS, _KEEPS),
            *self._goals(),
        ]
        return Grade(tuple(parts))

    def _why_not(self, names: Sequence[str], place: Place) -> str:
        """At the start. Of several rules, the one that came nearest answers."""
        answers = [self._debugger.explain(name, place.node) for name in names]
        if not answers:
            return "the answer defines no pass"
        nearest = min(answers, key=lambda each: each.verdict is Verdict.NO_MATCH)
        if nearest.verdict is Verdict.MATCHES:
            return "the rule matches here at the start, but no step changes this node"
        return nearest.reason

    def _idle_steps(self, steps: Sequence[Step]) -> list[Step]:
        """Those at a place to fire that put back what they took, alone or all together."""
        graph, idle = self._start.fork(), []
        if _structure(graph) == _structure(self._debugger.graph):
            return list(steps)
        for step in steps:
            matters = any(_fires_at(step, place.node) for place in self._exercise.fire)
            before = matters and _structure(graph)
            graph.apply(step.delta)
            if matters and before == _structure(graph):
                idle.append(step)
        return idle

    def _fires(self, place: Place, own: Sequence[Step], idle: Sequence[Step], excuse: str) -> Part:
        here = [step for step in own if _fires_at(step, place.node)]
        if not here:
            return self._at(Demand.FIRE, "fires at", place, excuse)
        is_idle = all(step in idle for step in here)
        return self._at(Demand.FIRE, "fires at", place, "it only rebuilds the same nodes" * is_idle)

    def _spares(self, place: Place, own: Sequence[Step]) -> Part:
        fired = any(_fires_at(step, place.node) for step in own)
        return self._at(Demand.SPARE, "leaves", place, "the rule fires, but must not" * fired)

    def _at(self, demand: Demand, verb: str, place: Place, failure: str) -> Part:
        name, hint = self._start[place.node].label, place.hint if failure else ""
        return Part(demand, f"{verb} {name}", not failure, failure, hint, place.node, name)

    def _keeps_results(self, steps: Sequence[Step]) -> Part:
        """Each step is checked, since a later node may hide its error, and then the whole."""
        for number, step in enumerate(steps, 1):
            if not (check := self._debugger.check(number)).passed:
                return self._failure(Demand.RESULTS, _KEEPS, _account(check), step)
        check = self._debugger.check_whole() if steps else unchecked("the rule changed nothing")
        return Part(Demand.RESULTS, _KEEPS, check.passed, "" if check.passed else _account(check))

    def _failure(self, demand: Demand, title: str, reason: str, step: Step) -> Part:
        node = next((node for node in (step.anchor, *step.nodes) if node in self._start), None)
        name = "" if node is None else self._start[node].label
        return Part(demand, title, False, reason, node=node, name=name)

    def _goals(self) -> Iterator[Part]:
        graph, most = self._debugger.graph, self._exercise.most_nodes
        for op in self._exercise.without:
            left = graph.op_counts().get(op, 0)
            yield Part(Demand.GOAL, f"no {op} left", not left, f"{left:,} left" * bool(left))
        if most is not None:
            over = graph.op_count > most
            yield Part(
                Demand.GOAL, f"at most {most:,} nodes", not over, f"{graph.op_count:,} left" * over
            )


def _unmet(demand: Demand, title: str) -> Part:
    return Part(demand, title, False, "nothing was compared, since the run did not end")


def _account(check: Check) -> str:
    return f"the check says {check}"


def _fires_at(step: Step, node: int) -> bool:
    """A node that only comes to read a step's result is not rewritten by it."""
    delta = step.delta
    rewritten = {each.id for each in (*delta.removed, *(old for old, _ in delta.changed))}
    return (
        node == step.anchor or node in rewritten or (node in step.nodes and node in delta.touched)
    )


def _structure(graph: Graph) -> str:
    """A hash of the ops, attributes, constants and wiring. Only inputs and outputs go by name."""
    # networkx warns when it hashes a directed graph, so an edge's label says which way it goes.
    plain: nx.Graph[int] = nx.Graph()
    for node in graph:
        attrs = sorted((name, _content(value)) for name, value in node.attrs.items())
        name = node.label if node.kind in (Kind.INPUT, Kind.OUTPUT) else ""
        plain.add_node(node.id, label=ascii((node.full_op, name, attrs, _content(node.data))))
    for source, target in {(edge.source, edge.target) for edge in graph.edges()}:
        ports = sorted((e.source_port, e.target_port) for e in graph.edges_between(source, target))
        plain.add_edge(source, target, label=f"from {plain.nodes[source]['label']} {ports}")
    return str(nx.weisfeiler_lehman_graph_hash(plain, "label", "label", _HASHED_DEPTH))


def _content(value: object) -> str:
    return f"{value}{value.digest.hex()}" if isinstance(value, Tensor) else repr(value)
