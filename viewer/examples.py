"""The models and the lessons that come with the product."""

from dataclasses import dataclass
from itertools import pairwise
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
class Stop:
    """A rule on a guided tour: what it is `about`, and what to see `after` its step.

    The rule matches only after a step of the pass that `prepares` for it, if there is one.
    """

    rule: str
    about: str
    after: str
    prepares: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    path: Path
    about: str
    stops: tuple[Stop, ...] = ()


_TOUR_STOPS = (
    Stop(
        "interpolate-transpose",
        "Two Transposes copy the whole image only so that it can be resized channels-last. A "
        "resize on other axes needs neither.",
        "Both Transposes are gone, and the Interpolate now works on axes [2,3].",
        prepares="normalize-interpolate",
    ),
    Stop(
        "flatten",
        "Three nodes work out the shape [batch, -1] on every run. The constant [0,-1] says the "
        "same, since 0 copies the batch size.",
        "The Reshape now reads a constant, and the batch size is still free.",
    ),
    Stop(
        "sparse-reshape",
        "This SparseReshape gives its input the shape that it already has, so it does nothing.",
        "The node is gone. The readers of its two outputs now read its inputs.",
    ),
    Stop(
        "squeeze",
        "This Squeeze drops the height and width, whose axes depend on the layout. A Reshape to "
        "[0,-1] is right in either layout.",
        "The Squeeze is now a Reshape to [0,-1].",
    ),
    Stop(
        "crop-reshape",
        "Two Reshapes group the crops by image and merge them again. No element moves, so both "
        "can go.",
        "Both Reshapes are gone, and their reader takes the crops themselves.",
    ),
)

EXAMPLES = (
    Example(TOUR, "TensorFlow. A guided tour of the five main converter rules.", _TOUR_STOPS),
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


EXERCISES = (
    Lesson("first-rule", "Your first rule", "Two nodes become one"),
    Lesson("squares", "Squares, not cubes", "A constant decides"),
    Lesson("temperature", "Only when it is safe", "The obvious rule changes the numbers"),
)
GALLERY = {
    "Lessons: start here": (
        Lesson("constant-folding", "Fold constants", "Compute now what never changes"),
        Lesson("repeated-and-dead", "Repeated and dead", "Common subexpressions and dead code"),
        Lesson("conv-batch-norm", "Fold a batch norm", "The Conv before it does its work"),
    ),
    "Exercises: write a rule": EXERCISES,
    "A converter's rules": (
        Lesson("crop-reshape", "There and back", "Two reshapes that restore a crop's shape"),
        Lesson("squeeze", "A spatial squeeze", "Which axes go matters, not how many"),
        Lesson("flatten", "A flatten in disguise", "Shape arithmetic becomes a constant"),
        Lesson("interpolate-transpose", "Resize in place", "Change the axes, lose two transposes"),
        Lesson("sparse-reshape", "Two outputs", "A sparse reshape, and a rule that fails"),
        Lesson("pass-order", "Order matters", "One pass hides another's match"),
    ),
    "Other kinds of graph": (
        Lesson("loop", "Inside a loop", "What stays the same from turn to turn"),
        Lesson("openvino-ir", "An OpenVINO IR", "Other ops, and compressed weights"),
    ),
    "Find what went wrong": (
        Lesson("find-the-bug-1", "Find the bug: borders", "One of five steps is wrong", True),
        Lesson("find-the-bug-2", "Find the bug: a cube", "Right shapes, wrong numbers", True),
        Lesson("outlier", "One large weight", "Find where int8 loses accuracy", is_quantised=True),
    ),
}
"""The lessons under their headings, the easiest first."""
LESSONS = {lesson.name: lesson for group in GALLERY.values() for lesson in group}


def stops_of(path: Path | None) -> tuple[Stop, ...]:
    return next((example.stops for example in EXAMPLES if example.path == path), ())


def lesson_at(path: Path | None) -> Lesson | None:
    return next((lesson for lesson in LESSONS.values() if lesson.path == path), None)


def exercise_after(path: Path | None) -> Lesson | None:
    return next((after for each, after in pairwise(EXERCISES) if each.path == path), None)


def is_puzzle(path: Path | None) -> bool:
    return (lesson := lesson_at(path)) is not None and lesson.puzzle


def lesson_named(name: str) -> Lesson:
    if name not in LESSONS:
        raise unknown_name("lesson", name, LESSONS)
    return LESSONS[name]
