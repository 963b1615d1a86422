"""The models and the lessons that come with the product."""

from dataclasses import dataclass
from pathlib import Path

from passlens import assets
from passlens.core.errors import unknown_name

ASSETS = Path(assets.__file__).parent
TOUR = ASSETS / "examples" / "tour.pbtxt"
OFF_IN_THE_TOUR = ("remove-identity", "fuse-batch-norm")
"""Their steps on frozen weights would bury those of the rules that the tour is about."""
ON_IN_THE_TOUR = "lower-pack"
"""Dragging it ahead of flatten shows why the order matters."""


@dataclass(frozen=True, slots=True)
class Example:
    path: Path
    about: str


EXAMPLES = (
    Example(TOUR, "TensorFlow. A small detector in which the five main converter rules fire."),
    Example(
        TOUR.with_name("classifier.onnxtxt"),
        "ONNX. A flatten, an Identity, a repeated node and a constant to fold.",
    ),
    Example(TOUR.with_name("resize.xml"), "OpenVINO IR. An Interpolate between two transposes."),
    Example(TOUR.with_name("sparse_error.pb"), "TensorFlow. A rule that stops with an error."),
)


@dataclass(frozen=True, slots=True)
class Lesson:
    """A trace with notes. A `puzzle` opens with checking off, which would give it away.

    One that `is_quantised` opens on its accuracy, against `original` and on `feeds`.
    """

    name: str
    title: str
    about: str
    puzzle: bool = False
    is_quantised: bool = False

    @property
    def path(self) -> Path:
        return ASSETS / "lessons" / f"{self.name}.passlens"

    @property
    def original(self) -> Path:
        return self.path.with_suffix(".onnx")

    @property
    def feeds(self) -> Path:
        return self.path.with_suffix(".npz")


LESSONS = {
    lesson.name: lesson
    for lesson in (
        Lesson("crop-reshape", "There and back", "Two reshapes that restore a crop's shape"),
        Lesson("squeeze", "A spatial squeeze", "Which axes go matters, not how many"),
        Lesson("flatten", "A flatten in disguise", "Shape arithmetic becomes a constant"),
        Lesson("interpolate-transpose", "Resize in place", "Change the axes, lose two transposes"),
        Lesson("sparse-reshape", "Two outputs", "A sparse reshape, and a rule that fails"),
        Lesson("pass-order", "Order matters", "One pass hides another's match"),
        Lesson("conv-batch-norm", "Fold a batch norm", "The Conv before it does its work"),
        Lesson("find-the-bug-1", "Find the bug: borders", "One of five steps is wrong", True),
        Lesson("find-the-bug-2", "Find the bug: a cube", "Right shapes, wrong numbers", True),
        Lesson("outlier", "One large weight", "Find where int8 loses accuracy", is_quantised=True),
    )
}


def lesson_at(path: Path | None) -> Lesson | None:
    return next((lesson for lesson in LESSONS.values() if lesson.path == path), None)


def is_puzzle(path: Path | None) -> bool:
    return (lesson := lesson_at(path)) is not None and lesson.puzzle


def lesson_named(name: str) -> Lesson:
    if name not in LESSONS:
        raise unknown_name("lesson", name, LESSONS)
    return LESSONS[name]
