"""Sets the exercises: a trace in assets/lessons/ for each, from its model in docs/lessons/."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from passlens import Debugger, load
from passlens.viewer.examples import EXERCISES

MODELS = Path(__file__).with_name("lessons")

TASKS: Mapping[str, Mapping[str, Any]] = {
    "first-rule": {
        "task": "Adding a negated tensor takes two nodes, and a Sub takes one. The pattern is "
        "given: type => after it, and then what should take its place.",
        "start": "Add(a, Neg(b))",
        "fire": {"difference": "Keep the pattern, and use its names a and b after the =>."},
        "spare": {"sum": "Its second input is no Neg."},
        "without": "Neg",
    },
    "squares": {
        "task": "Turn both squares into Muls, but not the cube. In a pattern, a name matches any "
        "tensor, and a number only that constant.",
        "start": "Pow(x, n)",
        "fire": dict.fromkeys(["x_squared", "y_squared"], "Its exponent is the constant 2."),
        "spare": {"y_cubed": "Put a number where the pattern has n."},
        "most_nodes": 4,
    },
    "temperature": {
        "task": "Drop each Mul that cannot change which score is the largest. A rule may end with "
        "a condition, such as: if c < 3 and rank(x) == 2",
        "start": "ArgMax(Mul(x, c))",
        "fire": dict.fromkeys(["soften", "sharpen"], "Any one positive number keeps the order."),
        "spare": {
            "flip": "What does a negative factor do to the order?",
            "weigh": "Here each class has its own factor. What is the rank of c?",
        },
        "most_nodes": 6,
    },
}


def set_exercise(name: str) -> Debugger:
    debugger = load(MODELS / f"{name}.onnxtxt", passes=[])
    debugger.set_exercise(**TASKS[name])
    return debugger


def main() -> None:
    for exercise in EXERCISES:
        set_exercise(exercise.name).save_trace(exercise.path)


if __name__ == "__main__":
    main()
