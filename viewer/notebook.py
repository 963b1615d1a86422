"""What `show` needs to know about Jupyter."""

from __future__ import annotations

import os
import sys
from html import escape
from importlib import import_module


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def hub_prefix() -> str:
    """Where jupyter-server-proxy puts a port under JupyterHub. Empty anywhere else."""
    base = os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
    return f"{base.rstrip('/')}/proxy/{{port}}/" if base else ""


def display_frame(address: str, height: int) -> None:
    link = escape(address)
    markup = (
        f'<iframe src="{link}" title="passlens" allow="clipboard-write" '
        f'style="width:100%;height:{int(height)}px;border:1px solid #8884"></iframe>'
        f'<a href="{link}" target="_blank" rel="noreferrer">Open in a tab</a>'
    )
    import_module("IPython.display").display({"text/html": markup, "text/plain": address}, raw=True)
