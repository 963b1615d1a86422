"""The list of features. To add one, make its folder and give it a line here.

A folder may hold any of these:

- `state.py`, with plain objects that `session.state(TheClass)` makes and keeps;
- `actions.py`, with `ACTIONS`, which change the session;
- `panel.py`, with `PANELS` and `DIALOGS`, which draw it. Only the drawing imports Dash.
"""

from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from passlens.viewer.session.action import Action

FEATURES = {
    "stepping": "Rewrite",
    "timeline": "Time travel",
    "comparison": "Time travel",
    "autoplay": "Show",
    "editing": "Edit",
    "inference": "Inference",
    "matches": "Look around",
    "search": "Look around",
    "canvas": "Look around",
    "inspector": "Look around",
    "navigation": "Find your way",
    "explain": "Ask",
    "blocks": "Ask",
    "recording": "Ask",
    "checks": "Numbers",
    "accuracy": "Numbers",
    "pipeline": "Pipeline",
    "rule_editor": "Edit",
    "rules": "Pipeline",
    "files": "Files",
    "traces": "Files",
    "sharing": "Files",
    "commands": "Window",
    "tour": "Window",
    "exercises": "Window",
    "status": "Window",
    "dialogs": "Window",
}
"""Each folder, and the heading that its keys are listed under."""


def declared(module: str, name: str, features: Iterable[str] = FEATURES) -> Iterator[Any]:
    """The value of a name in each feature's module, where there is one."""
    for feature in features:
        path = f"{__package__}.{feature}.{module}"
        if find_spec(path) and (value := getattr(import_module(path), name, None)):
            yield value


def _actions_under(heading: str) -> list[Action]:
    features = [feature for feature in FEATURES if FEATURES[feature] == heading]
    return [action for each in declared("actions", "ACTIONS", features) for action in each]


GROUPS = {heading: _actions_under(heading) for heading in dict.fromkeys(FEATURES.values())}
ACTIONS: Mapping[str, Action] = {each.name: each for group in GROUPS.values() for each in group}
