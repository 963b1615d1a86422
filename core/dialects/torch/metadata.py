"""Module paths and stack traces as PyTorch spells them, in .pt2 files and in ONNX exports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from passlens.core.dialects.structure import MAX_DEPTH, Frame, Module, Modules

MAX_TEXT = 1 << 16
"""An entry of metadata that is longer is not read."""

_NO_MODULE = "_empty_nn_module_stack"  # the exporter's mark on nodes that it made itself
_LOCAL = re.compile(r"^[LG]\['(?:self|(\w+))'\]")
_ITEM = re.compile(r"(?:\._modules)?\['?(\w+)'?\]")
_SLICE = re.compile(r"\.slice\([\w, -]{0,60}\)")
_FRAME = re.compile(r'File "([^"]*)", line (\d{1,9}), in (.*)')
_TORCH_FILE = re.compile(
    r"-packages/torch/|^torch/|^<eval_with_key>"
    r"|/torch/(_\w+|nn|fx|ao|amp|autograd|export|onnx|utils|functional|overrides)(/|\.py$)"
)


def modules_from(calls: Iterable[tuple[str, str]]) -> Modules | None:
    """From the path and class of each module that was being called, the outermost first."""
    modules: list[Module] = []
    is_stated = False
    for spelled, class_name in calls:
        if spelled.startswith(_NO_MODULE):
            continue
        is_stated = True
        path, outer = _plain(spelled), modules[-1].path if modules else ""
        if path and path != outer and len(modules) < MAX_DEPTH:
            # A module may call one that it does not own, which then goes by its whole path.
            is_owned = outer and path.startswith((f"{outer}.", f"{outer}/"))
            modules.append(Module(path[len(outer) + 1 :] if is_owned else path, path, class_name))
    return tuple(modules) if is_stated else None


def parse_stack(text: str) -> tuple[Frame, ...]:
    lines = [line.strip() for line in text[-MAX_TEXT:].splitlines()]
    frames = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if found := _FRAME.fullmatch(line):
            code = "" if _FRAME.fullmatch(following) else following
            frames.append(Frame(found[1], int(found[2]), found[3], code))
    return tuple(frames)


def spell_stack(stack: Sequence[Frame]) -> str:
    spelled = (f'File "{f.file}", line {f.line}, in {f.function}\n    {f.code}' for f in stack)
    return "\n  ".join(spelled)


def is_in_torch(frame: Frame) -> bool:
    """A user's folder may be called torch too, so the name alone does not decide."""
    return bool(_TORCH_FILE.search(frame.file.replace("\\", "/")))


def _plain(path: str) -> str:
    """torch.compile says `L['self'].layers[0]` for `layers.0`."""
    if "[" in path or "(" in path:
        path = _ITEM.sub(r".\1", _LOCAL.sub(r"\1", _SLICE.sub("", path)))
    return path.strip(".")
