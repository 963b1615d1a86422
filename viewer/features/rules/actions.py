"""Lets a rule, kernel or tool that was stopped run again."""

from passlens.viewer.session.action import Action
from passlens.viewer.session.session import Session


def try_again(session: Session, _: str) -> None:
    session.finders.retry()
    session.checks.forget()
    session.verification.close()
    session.matches.start_again()


ACTIONS = (Action("try-again", try_again, "Try again", waits=True),)
