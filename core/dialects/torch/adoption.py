"""Reads a model that is in memory. Whoever has one has imported torch already."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from passlens.core.dialects.torch.files.reader import read
from passlens.core.dialects.torch.recorded import FxItems
from passlens.core.errors import ModelError, UsageError, one_line
from passlens.core.graph import Graph
from passlens.core.record.events import ProcessLog
from passlens.core.record.history import GraphHistory
from passlens.core.record.probe.libraries.fx_watcher import FxWatcher
from passlens.core.record.probe.log import Log


def adopt(model: Any, outputs: Sequence[str]) -> Graph | None:
    """The weights are copied to a file that has no name once this returns."""
    if not isinstance(model, torch.export.ExportedProgram | torch.fx.GraphModule):
        return None
    with TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
        if isinstance(model, torch.fx.GraphModule):
            if outputs:
                raise UsageError("outputs can be chosen in an ExportedProgram, not a GraphModule")
            return _described(model, Path(folder))
        # Only a .pt2 holds all of a program's calling convention.
        path = Path(folder, "program.pt2")
        try:
            torch.export.save(model, path)
        except Exception as error:
            cause = f"torch cannot save this program ({one_line(error, 120)})"
            raise ModelError(f"{cause}; load its `.module()` instead") from error
        return read(path, outputs)


def _described(module: Any, folder: Path) -> Graph:
    log = Log(str(folder))
    try:
        _, items = FxWatcher(module.graph).changes(log, whole=True)
        log.write("items", items=[])
    finally:
        log.close()
    (path,) = folder.glob("*.events")
    return GraphHistory(FxItems(), ProcessLog(path).items_numbered(items)).start
