"""Finds a SavedModel among uploaded files: as a folder, or as loose files."""

from __future__ import annotations

from pathlib import Path

from passlens.core.dialects.tensorflow.formats import GRAPH_FILES, SavedModelFormat
from passlens.core.errors import ModelError


def saved_model_in(batch: Path) -> Path | None:
    """Its folder. Loose files are put where they belong."""
    loose = [path for path in batch.glob("*") if path.is_file()]
    if any(map(SavedModelFormat().recognises, loose)):
        (variables := batch / "saved_model" / "variables").mkdir(parents=True, exist_ok=True)
        for path in loose:
            if path.stem == "variables" or path.name in GRAPH_FILES:
                path.replace(
                    (variables.parent if path.name in GRAPH_FILES else variables) / path.name
                )
    folders = sorted({file.parent for name in GRAPH_FILES for file in batch.rglob(name)} - {batch})
    if len(folders) > 1:
        names = " and ".join(str(folder.relative_to(batch)) for folder in folders[:3])
        raise ModelError(f"{names} are separate models; open one at a time")
    return next(iter(folders), None)
