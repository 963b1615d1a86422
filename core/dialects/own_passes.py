"""The passes that come with a dialect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.core.advice import NEW_OPSET
from passlens.core.errors import UsageError

if TYPE_CHECKING:
    from passlens.core.graph import ModelInfo
    from passlens.core.rewrite.passes import Pass
    from passlens.core.rewrite.rule import Rule


def _no_opsets(info: ModelInfo, target: int) -> None:
    raise UsageError(f"{NEW_OPSET} is for ONNX models, and this one is {info.format}")


@dataclass(frozen=True, slots=True)
class OwnPasses:
    """`listed` join the pipeline, in this order within a phase.

    `tools` makes the passes of each of the field's optimisers, for those who name it. It is
    given the Python of `--python`.
    `freeze` makes a constant of an input that has a default value.
    `upgrade` makes the pass behind `--opset`, and `check_upgradable` refuses a model for it.
    """

    listed: tuple[Pass, ...] = ()
    freeze: Rule | None = None
    upgrade: Callable[[int], Pass] | None = None
    check_upgradable: Callable[[ModelInfo, int], None] = _no_opsets
    tools: Mapping[str, Callable[[Path | None], list[Pass]]] = field(default_factory=dict)
