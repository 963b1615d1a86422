"""Writes a replay or a picture, as the file's name asks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.core.debugger import Debugger, Step, fork, internals, load
from passlens.core.debugger.history import History
from passlens.core.debugger.outputs import Output, check_outputs
from passlens.core.errors import UsageError
from passlens.core.formats.files import atomic_write
from passlens.viewer.export.frames import Film
from passlens.viewer.export.graph import graph_svg
from passlens.viewer.export.palette import Theme
from passlens.viewer.export.raster import rasterise
from passlens.viewer.export.replay import replay_html
from passlens.viewer.export.rewrite import rewrite_svg
from passlens.viewer.scene import Focus, Scene

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource

_REPLAYS = (".html", ".htm")
_PICTURES = (".svg", ".png")


def export(
    source: ModelSource | Debugger,
    path: str | Path,
    *,
    step: int | Step | None = None,
    at: int | Step | None = None,
    theme: str = "light",
    verify: bool = False,
    **options: Any,
) -> None:
    """Write a replay (`.html`) or a picture (`.svg`, `.png`) of a debugger, a trace or a model.

    If no step has been taken, the passes are run first. A debugger is left as it is.
    A picture shows one `step` before and after, or else the whole graph `at` a point of the
    history. With `verify`, a replay has a verdict for every step. Other options are `load`'s.
    """
    path = Path(path)
    history = internals(source).history if isinstance(source, Debugger) else History()
    step, at = (None if each is None else history.number_of(each) for each in (step, at))
    check_request(path, step, at, verify=verify)
    if theme not in tuple(Theme):
        raise UsageError(f'the theme is light or dark, not "{theme}"')
    original = source if isinstance(source, Debugger) else load(source, **options)
    check_outputs([Output("the export", [path])], internals(original).files_read)
    debugger, suffix = fork(original), path.suffix.lower()
    try:
        for _ in ensuring_steps(debugger, at if step is None else step):
            pass
        if suffix in _REPLAYS:
            for number, each in enumerate(internals(debugger).history.steps if verify else (), 1):
                if each.delta:
                    debugger.check(number)
            film = Film(debugger)
            for _ in film.shooting():
                pass
            content = replay_html(film).encode()
        else:
            svg = _picture(debugger, step, at, Theme(theme))
            content = svg.encode() if suffix == ".svg" else rasterise(svg)
    finally:
        debugger.close()
    try:
        with atomic_write(path) as stream:
            stream.write(content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def check_request(path: Path, step: int | None, at: int | None, *, verify: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in (*_REPLAYS, *_PICTURES):
        raise UsageError(f"cannot export to {path}: the name must end in .html, .svg or .png")
    if step is not None and at is not None:
        raise UsageError("a picture shows either one step or the graph at a point, not both")
    if suffix in _REPLAYS and (chosen := at if step is None else step) is not None:
        raise UsageError(f"a replay holds every step; open it as {path.name}#step={chosen}")
    if suffix in _PICTURES and verify:
        raise UsageError("only a replay shows verdicts; export to .html to verify")


def ensuring_steps(debugger: Debugger, enough: int | None = None) -> Iterator[None]:
    """Run the passes, past errors and breakpoints, unless there is a history already."""
    if internals(debugger).history.steps or enough == 0:
        return
    debugger.breakpoints.passes.clear()
    debugger.breakpoints.nodes.clear()
    for _ in internals(debugger).scheduler.running(keep_going=True):
        if internals(debugger).history.position == enough:
            return
        yield


def _picture(debugger: Debugger, step: int | None, at: int | None, theme: Theme) -> str:
    if step is not None:
        return rewrite_svg(debugger, step, theme=theme)
    if at is not None:
        debugger.jump(at)
    scene = Scene(debugger)
    scene.show(Focus())
    return graph_svg(scene, theme=theme)
