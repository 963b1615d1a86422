"""Steps and their verdicts, to JSON and back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from passlens.core.debugger.history import Cursor, Status, Step
from passlens.core.graph import Delta, Graph, Tensor
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.fitting import apply_checked
from passlens.core.trace.graphs import read_delta, read_id, spell_delta
from passlens.core.trace.migration import Migration
from passlens.core.trace.tensors import TensorTable
from passlens.core.trace.values import read_value, spell_value

if TYPE_CHECKING:
    from passlens.core.verify.check import Check


def spell_step(step: Step, table: TensorTable) -> dict[str, Any]:
    spelled = f.present(
        status=step.status,
        anchor=step.anchor if step.anchor >= 0 else None,
        nodes=[node for node in step.nodes if node >= 0],
        names=step.names,
        roles=dict(step.roles),
        reason=step.reason,
        delta=spell_delta(step.delta, table),
        round=step.cursor.round,
        turn=step.cursor.turn,
        owner=step.cursor.owner,
        manual=step.manual,
        warning=step.warning,
    )
    return {"pass": step.pass_name, **spelled}


def read_step(
    value: object, graph: Graph, tensors: list[Tensor], migration: Migration | None
) -> Step:
    """Read the step that comes next on this graph, and apply it."""
    fields = Fields(value)
    delta = fields.get("delta", lambda delta: read_delta(delta, graph, tensors), Delta())
    anchor = fields.get("anchor", read_id, -1)
    nodes = fields.listed("nodes", read_id)
    roles = fields.by_name("roles", read_id)
    names = fields.listed("names", f.text)
    status = fields.need("status", f.member(Status))
    if status is Status.REFUSED or bool(delta) != (status is Status.APPLIED):
        raise DamageError("its status does not agree with its delta")
    if migration is None:
        apply_checked(graph, delta)
    else:
        delta = migration.step(delta)
    return Step(
        fields.need("pass", f.text),
        status,
        anchor,
        nodes,
        names,
        roles,
        fields.get("reason", f.text, ""),
        delta,
        Cursor(
            fields.need("round", f.natural),
            fields.need("turn", f.natural),
            fields.get("owner", f.text, ""),
        ),
        graph.op_count,
        fields.get("manual", f.flag, False),
        warning=fields.get("warning", f.text, ""),
    )


def spell_refusal(position: int, refusal: Step) -> dict[str, Any]:
    return {
        "position": position,
        "pass": refusal.pass_name,
        "anchor": refusal.anchor,
        **f.present(
            nodes=[node for node in refusal.nodes if node >= 0],
            names=refusal.names,
            reason=refusal.reason,
        ),
    }


def read_refusal(value: object, steps: int) -> tuple[int, Step]:
    fields = Fields(value)
    refusal = Step(
        fields.need("pass", f.text),
        Status.REFUSED,
        fields.need("anchor", lambda anchor: f.integer(anchor, -1)),
        fields.listed("nodes", read_id),
        fields.listed("names", f.text),
        reason=fields.get("reason", f.text, ""),
    )
    return fields.need("position", lambda position: f.integer(position, 0, steps)), refusal


def spell_check(check: Check) -> dict[str, Any]:
    found, table = check.difference, TensorTable()
    difference = f.present(
        agreement=found.agreement,
        what=found.what,
        error=spell_value(float(found.error), table),
        before=found.before,
        after=found.after,
        size=int(found.size),
        worst=[
            [list(map(int, element.index)), *map(_spell_element, (element.before, element.after))]
            for element in found.worst
        ],
        histogram=[list(map(int, bar)) for bar in found.histogram],
        structural=bool(found.structural),
        zeros_moved=bool(found.zeros_moved),
    )
    return f.present(
        verdict=check.verdict,
        reason=check.reason,
        tensor=check.tensor,
        sample=check.sample,
        difference=difference,
    )


def read_check(value: object) -> Check:
    from passlens.core.verify.check import Check
    from passlens.core.verify.compare import Agreement, Difference, Element

    def element(value: object) -> Element:
        index, before, after = f.items(value, 3)
        return Element(f.each(f.natural)(index), read_value(before, []), read_value(after, []))

    fields = Fields(value)
    found = fields.need("difference", Fields)
    difference = Difference(
        found.need("agreement", f.member(Agreement)),
        found.get("what", f.text, ""),
        found.need("error", _read_error),
        found.get("before", f.text, ""),
        found.get("after", f.text, ""),
        found.need("size", f.natural),
        found.listed("worst", element),
        found.listed("histogram", _read_bar),
        found.get("structural", f.flag, False),
        found.get("zeros_moved", f.flag, False),
    )
    return Check(
        fields.need("verdict", f.member(Agreement)),
        fields.get("reason", f.text, ""),
        fields.get("tensor", f.text, ""),
        difference,
        fields.need("sample", f.natural),
    )


def _spell_element(element: object) -> Any:
    plain = isinstance(element, int | float | str | bytes)
    return spell_value(element if plain else str(element), TensorTable())


def _read_error(value: object) -> float:
    error = read_value(value, [])
    return error if isinstance(error, float) else f.real(value)


def _read_bar(value: object) -> tuple[int, int]:
    exponent, count = f.items(value, 2)
    return f.integer(exponent, -400, 400), f.integer(count, 1)
