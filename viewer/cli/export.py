"""`passlens export TRACE -o OUT`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import say


@takes_model_options
def export(
    options: ModelOptions,
    trace: Annotated[Path, Argument(help="A trace, or a model to run the passes on.")],
    output: Annotated[Path, Option("--output", "-o", help="An .html, .svg or .png file.")],
    step: Annotated[
        int | None, Option(metavar="N", min=1, help="Draw this step, before and after.")
    ] = None,
    at: Annotated[
        int | None, Option(metavar="N", min=0, help="Draw the whole graph after N steps.")
    ] = None,
    theme: Annotated[str, Option(metavar="light|dark", help="A picture's colours.")] = "light",
    verify: Annotated[
        bool, Option("--verify", help="Check each step, so that the replay shows its verdict.")
    ] = False,
) -> None:
    """Write a replay that needs no server, or a picture for a slide."""
    from passlens.viewer.export import writing

    writing.check_request(output, step, at, verify=verify)
    writing.export(options.load(trace), output, step=step, at=at, theme=theme, verify=verify)
    say(f"wrote {output}: {output.stat().st_size / 1000:,.0f} kB")
