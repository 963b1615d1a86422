"""Runs two models on the same inputs, and prints how their results differ.

    python run.py

check.json names the models, their inputs and results, and the tolerance. The exit status is 1 if
the results differ or the second model fails, 2 if the first cannot be run, and otherwise 0.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def compare(before: Any, after: Any, rtol: float, atol: float | None) -> tuple[bool, str]:
    """Without `atol`, the median size of an element times `rtol` serves."""
    if isinstance(before, list) and isinstance(after, list):
        if len(before) != len(after):
            return False, f"had {len(before)} tensors and has {len(after)}"
        found = (compare(each, after[at], rtol, atol) for at, each in enumerate(before))
        return min(found, default=(True, "the same"))
    before, after = np.asarray(before), np.asarray(after)
    if (before.dtype, before.shape) != (after.dtype, after.shape):
        was, now = (f"{each.dtype}{list(each.shape)}" for each in (before, after))
        return False, f"was {was} and is {now}"
    if before.dtype.kind in "fc":
        wide = np.result_type(before.dtype, np.float64)
        before, after = before.astype(wide), after.astype(wide)
        if atol is None:
            sizes = np.abs(before[np.isfinite(before) & (before != 0) & (before.real > -9000)])
            atol = rtol * float(np.median(sizes)) if sizes.size else 0.0
        wrong = ~np.isclose(after, before, rtol, atol, equal_nan=True)
    else:
        wrong = np.asarray(before != after)
    if not wrong.any():
        return True, "the same" if np.array_equal(before, after) else "within the tolerance"
    gaps = np.abs(after - before) if before.dtype.kind in "fc" else wrong
    at = np.unravel_index(np.argmax(np.where(wrong, gaps, 0)), wrong.shape)
    place = f"at {[int(index) for index in at]} it was {before[at]} and is {after[at]}"
    return False, f"{wrong.sum()} of {wrong.size} elements differ; {place}"


def main(run_model: Callable[[Path, dict[str, Any], int], list[Any]]) -> int:
    folder = Path(__file__).resolve().parent
    check = json.loads((folder / "check.json").read_text(encoding="utf-8"))
    results = []
    for side, status in (("before", 2), ("after", 1)):
        with np.load(folder / "inputs.npz") as stored:
            feeds = {name: stored[f"{name}.npy"] for name in check["inputs"]}
        try:
            results.append(run_model(folder / check[side], feeds, len(check["results"])))
        except Exception as error:
            print(f"{check[side]} does not run: {type(error).__name__}: {error}")
            return status
    status = 0
    for at, name in enumerate(check["results"]):
        agrees, how = compare(results[0][at], results[1][at], check["rtol"], check["atol"])
        print(f"result_{at} ({name!a}): {how}")
        status |= not agrees
    return status
