"""Opens the page from Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from passlens.core.accuracy.accuracy import Accuracy
from passlens.core.debugger import Debugger, load
from passlens.viewer.notebook import display_frame, in_notebook
from passlens.viewer.server.server import Server, announce, serve

if TYPE_CHECKING:
    from passlens.core.debugger.loading import ModelSource


def show(
    model: ModelSource | Debugger | Accuracy,
    *,
    block: bool | None = None,
    browser: bool = True,
    host: str | None = None,
    port: int | None = None,
    prefix: str | None = None,
    height: int = 720,
    **options: Any,
) -> Server | None:
    """Show a file, a `ModelProto`, a debugger or an `Accuracy`. Other options are for `load`.

    It serves until Ctrl-C. With `block=False` it returns a server, which has `url` and `stop()`.
    In a notebook it does so by default, and the page appears under the cell, `height` pixels high.
    With a `host`, each visitor gets their own history. `prefix` is a proxy's path, as in `Server`.
    """
    if isinstance(model, Accuracy):
        model = model.debugger
    debugger = model if isinstance(model, Debugger) else load(model, **options)
    inline = in_notebook()
    if not inline if block is None else block:
        serve(debugger, host=host, port=port, prefix=prefix, open_browser=browser)
        return None
    server = Server(debugger, host=host, port=port, prefix=prefix)
    if inline:
        display_frame(server.path if server.prefix else server.url, height)
    else:
        announce(server, host, open_browser=browser)
    return server
