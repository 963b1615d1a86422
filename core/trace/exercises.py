"""An exercise, as a trace spells it."""

from __future__ import annotations

from typing import Any

from passlens.core.errors import UsageError
from passlens.core.exercises.exercise import Exercise, Place
from passlens.core.graph import Graph
from passlens.core.trace import fields as f
from passlens.core.trace.fields import DamageError, Fields
from passlens.core.trace.graphs import read_id


def spell_exercise(exercise: Exercise) -> dict[str, Any]:
    return f.present(
        task=exercise.task,
        fire=[[place.node, place.hint] for place in exercise.fire],
        spare=[[place.node, place.hint] for place in exercise.spare],
        start=exercise.start,
        without=exercise.without,
        most_nodes=exercise.most_nodes,
    )


def read_exercise(value: object, start: Graph) -> Exercise:
    fields = Fields(value)
    exercise = Exercise(
        fields.need("task", f.text),
        fields.listed("fire", _read_place),
        fields.listed("spare", _read_place),
        fields.get("start", f.text, ""),
        fields.listed("without", f.text),
        fields.get("most_nodes", f.natural, None),
    )
    try:
        exercise.validate(start)
    except UsageError as error:
        raise DamageError(str(error)) from None
    return exercise


def _read_place(value: object) -> Place:
    node, hint = f.items(value, 2)
    return Place(read_id(node), f.text(hint))
