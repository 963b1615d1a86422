"""`passlens [MODEL]`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options


@takes_model_options
def open_page(
    options: ModelOptions,
    model: Annotated[Path | None, Argument(help="Without one, the tour opens.")] = None,
    against: Annotated[
        Path | None, Option(metavar="AFTER", help="Step through the diff to this model.")
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="The port to serve on.")] = None,
    host: Annotated[str, Option(help="The address to serve on.")] = "127.0.0.1",
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the URL.")] = False,
) -> None:
    """Open a model or a folder of snapshots in the browser. The word `open` may be left out."""
    from passlens.viewer.examples import TOUR
    from passlens.viewer.server import serve

    serve(options.load(model or TOUR, against), host=host, port=port, open_browser=not no_browser)
