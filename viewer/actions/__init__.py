"""Everything that a user can do. To add some, write a module and list its `ACTIONS` here."""

from collections.abc import Mapping

from passlens.viewer.actions import (
    asking,
    browsing,
    checking,
    comparing,
    editing,
    files,
    inference,
    navigating,
    pipeline,
    playing,
    sharing,
    stepping,
    timeline,
    traces,
    window,
)
from passlens.viewer.actions.action import Action, Download

GROUPS: Mapping[str, tuple[Action, ...]] = {
    "Rewrite": stepping.ACTIONS,
    "Time travel": timeline.ACTIONS + comparing.ACTIONS,
    "Show": playing.ACTIONS,
    "Edit": editing.ACTIONS,
    "Inference": inference.ACTIONS,
    "Look around": browsing.ACTIONS,
    "Find your way": navigating.ACTIONS,
    "Ask": asking.ACTIONS,
    "Numbers": checking.ACTIONS,
    "Pipeline": pipeline.ACTIONS,
    "Files": files.ACTIONS + traces.ACTIONS + sharing.ACTIONS,
    "Window": window.ACTIONS,
}
ACTIONS: Mapping[str, Action] = {each.name: each for group in GROUPS.values() for each in group}

__all__ = ["ACTIONS", "GROUPS", "Action", "Download"]
