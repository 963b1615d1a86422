"""The models that come with the product."""

from dataclasses import dataclass
from pathlib import Path

from passlens import assets

ASSETS = Path(assets.__file__).parent
TOUR = ASSETS / "examples" / "tour.pbtxt"


@dataclass(frozen=True, slots=True)
class Example:
    path: Path
    about: str


EXAMPLES = (
    Example(TOUR, "TensorFlow. A small detector in which all five founding rules fire."),
    Example(
        TOUR.with_name("classifier.onnxtxt"),
        "ONNX. A flatten, an Identity, a repeated node and a constant to fold.",
    ),
    Example(TOUR.with_name("resize.xml"), "OpenVINO IR. An Interpolate between two transposes."),
    Example(TOUR.with_name("sparse_error.pb"), "TensorFlow. A rule that stops with an error."),
)
