"""The table of actions as the browser gets it, to build the menus and the palette from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from passlens.core.process.tasks import StillRunning
from passlens.viewer.examples import EXAMPLES, EXERCISES, LESSONS, Lesson
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.session.action import Action, Menu
from passlens.viewer.session.session import Session


@dataclass(frozen=True, slots=True)
class Command:
    """An action with its text. Those of a menu that share a `group` stand together."""

    action: str
    label: str
    about: str
    text: str = ""
    keys: tuple[str, ...] = ()
    menu: str = ""
    group: int = 0
    is_switch: bool = False


def commands() -> list[Command]:
    """Those that are the same for every model."""
    alone = (a for a in ACTIONS.values() if a.label and (a.keys or a.about or a.menu))
    return [
        *map(_command, alone),
        *map(_lesson, LESSONS.values()),
        *(
            Command("open-example", f"Example: {x.path.name}", x.about, x.path.name)
            for x in EXAMPLES
        ),
    ]


def menu_titles() -> list[str]:
    return list(dict.fromkeys(group.title for group in Menu))


def disabled(session: Session) -> list[str]:
    return [a.name for a in ACTIONS.values() if a.enabled and not _holds(a.enabled, session)]


def checked(session: Session) -> list[str]:
    return [a.name for a in ACTIONS.values() if a.checked and _holds(a.checked, session)]


def _holds(condition: Callable[[Session], bool], session: Session) -> bool:
    """A slow rule must not take the menus away."""
    try:
        return condition(session)
    except StillRunning:
        return False


def _command(action: Action) -> Command:
    menu, group = action.menu.value if action.menu else ("", 0)
    is_switch = action.checked is not None
    return Command(action.name, action.label, action.about, "", action.keys, menu, group, is_switch)


def _lesson(lesson: Lesson) -> Command:
    kind = "Exercise" if lesson in EXERCISES else "Lesson"
    return Command("open-lesson", f"{kind}: {lesson.title}", lesson.about, lesson.name)
