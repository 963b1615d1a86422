"""Dialogs, messages and the theme."""

from passlens.viewer.features.rule_editor.state import editor_of
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.messages import Dialog, Question
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import Mode

KEYS_DIALOG = Dialog("Keys")


def list_keys(session: Session, _: str) -> None:
    session.dialog = None if session.dialog is KEYS_DIALOG else KEYS_DIALOG


def confirm(session: Session, _: str) -> Download | None:
    if not isinstance(question := session.dialog, Question):
        return None
    session.dialog = None
    return question.proceed()


def answer_otherwise(session: Session, _: str) -> Download | None:
    if not isinstance(question := session.dialog, Question) or question.other is None:
        return None
    session.dialog = None
    return question.other.proceed()


def dismiss(session: Session, _: str) -> None:
    session.notice = None


def close(session: Session, _: str) -> None:
    """Close whatever is uppermost."""
    if session.dialog or session.view.search:
        session.dialog = None
        session.look(search=None)
    elif session.notice:
        session.notice = None
    elif session.view.overlay:
        session.leave(session.view.mode)
    elif session.view.charts_ops:
        session.look(charts_ops=False)
    elif session.selected is None and session.view.picked_box is None:
        if session.view.walk is None:
            editor_of(session).is_open = False
        session.leave(Mode.INFERRING)
    else:
        session.select(None)


ACTIONS = (
    Action("theme", None, "Theme", ("m",), "Switch between light and dark", menu=Menu.WINDOW),
    Action(
        "keys", list_keys, "Keys", ("?",), "List the keys, and the timeline's signs", menu=Menu.HELP
    ),
    Action("close", close, "Close", ("Escape",), "Close a dialog, message, preview or selection"),
    Action("confirm", confirm, waits=True),
    Action("answer-otherwise", answer_otherwise, waits=True),
    Action("dismiss", dismiss),
)
