"""`passlens [MODEL]`"""

import gc
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.core.errors import UsageError
from passlens.viewer.cli.options import (
    HostOption,
    ModelOptions,
    NoBrowserOption,
    PortOption,
    PrefixOption,
    takes_model_options,
)

_TURN_SECONDS = 0.0005
"""A request waits this long for a busy thread each time that it reads or writes."""


@takes_model_options
def open_page(
    options: ModelOptions,
    model: Annotated[Path | None, Argument(help="Without one, the tour opens.")] = None,
    against: Annotated[
        Path | None, Option(metavar="AFTER", help="Step through the diff to this model.")
    ] = None,
    lesson: Annotated[
        str | None, Option(metavar="NAME", help="Open a built-in lesson, such as flatten.")
    ] = None,
    port: PortOption = None,
    host: HostOption = None,
    visitors: Annotated[
        int, Option(metavar="N", min=1, help="The most visitors at a time, with --host.")
    ] = 64,
    prefix: PrefixOption = None,
    no_browser: NoBrowserOption = False,
) -> None:
    """Open a model or a folder of snapshots in the browser. The word `open` may be left out."""
    from passlens.viewer.examples import OFF_IN_THE_TOUR, ON_IN_THE_TOUR, TOUR, lesson_named

    if lesson is not None:
        if model is not None:
            raise UsageError("give a model or --lesson, not both")
        model = lesson_named(lesson).path
    gc.disable()  # what starting makes will stay, so a collection would only delay the picture
    try:
        debugger = options.load(model or TOUR, against)  # first, so a bad file fails at once
        if model is None and against is None and options.passes is None:
            tour = debugger.pipeline.narrowed(None, OFF_IN_THE_TOUR)
            is_whole = not (options.skip or options.rules or options.rewrite or options.tool)
            debugger.pipeline = tour.switched(ON_IN_THE_TOUR, True) if is_whole else tour

        from passlens.viewer.server.class_limits import Limits
        from passlens.viewer.server.server import serve

        sys.setswitchinterval(_TURN_SECONDS)
        serve(
            debugger,
            host=host,
            port=port,
            prefix=prefix,
            limits=Limits(visitors),
            open_browser=not no_browser,
            on_ready=_resume_collecting,
        )
    finally:
        gc.enable()


def _resume_collecting() -> None:
    """Count all that exists as old, or the next collection would walk it."""
    gc.freeze()
    gc.unfreeze()
    gc.enable()
