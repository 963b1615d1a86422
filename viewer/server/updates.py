"""Finds the few properties that differ between two renderings of the page."""

from __future__ import annotations

from typing import Any, TypeAlias

Tree: TypeAlias = Any
"""Components as the JSON that Dash sends."""
Updates: TypeAlias = dict[str, dict[str, Any]]
"""New properties, by component id."""


def plain(content: Any) -> Tree:
    if isinstance(content, list | tuple):
        return [plain(child) for child in content]
    if not hasattr(content, "to_plotly_json"):
        return content
    component = content.to_plotly_json()
    if "children" in (props := component["props"]):
        props["children"] = plain(props["children"])
    return component


def updates(before: list[Tree] | None, after: list[Tree]) -> Updates:
    """Turn one list of panels into another. A change goes to the nearest component with an id."""
    found = None if before is None else _within(before, after)
    return {panel["props"]["id"]: panel["props"] for panel in after} if found is None else found


def _within(before: Tree, after: Tree) -> Updates | None:
    """None means that the parent must take new children."""
    if before == after:
        return {}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        parts = [_within(old, new) for old, new in zip(before, after, strict=True)]
        return None if None in parts else {k: v for part in parts for k, v in (part or {}).items()}
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    old, new = before["props"], after["props"]
    if (before["type"], old.get("id")) != (after["type"], new.get("id")):
        return None
    inner = _within(old.get("children"), new.get("children"))
    own = {key: new.get(key) for key in {*old, *new} - {"children"} if old.get(key) != new.get(key)}
    if inner is None:
        own["children"] = new.get("children")
    if not own:
        return inner
    return {new["id"]: own, **(inner or {})} if "id" in new else None
