"""Opens the page from Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from passlens.core.debugger import Debugger, load
from passlens.viewer.server import LOOPBACK, Server, announce, serve

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource


def show(
    model: ModelSource | Debugger,
    *,
    block: bool = True,
    browser: bool = True,
    host: str = LOOPBACK,
    port: int | None = None,
    **options: Any,
) -> Server | None:
    """Show a file, a `ModelProto` or a debugger. Other options are those of `load`.

    It serves until Ctrl-C. With `block=False` it returns a server, which has `url` and `stop()`.
    """
    debugger = model if isinstance(model, Debugger) else load(model, **options)
    if block:
        serve(debugger, host=host, port=port, open_browser=browser)
        return None
    server = Server(debugger, host=host, port=port)
    announce(server, host, open_browser=browser)
    return server
