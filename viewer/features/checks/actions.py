"""Asking for numbers: verdicts, tensors, a bisection and a reproducer."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passlens.core.debugger import Debugger, Step, internals
from passlens.core.errors import UsageError
from passlens.core.rewrite.outcome import Outcome
from passlens.core.verify.compare import Agreement
from passlens.core.verify.tolerance import Tolerance
from passlens.viewer.features.canvas.actions import select
from passlens.viewer.features.checks.bisecting import bisect
from passlens.viewer.features.checks.state import Priority, problem_of
from passlens.viewer.features.explain.state import is_asking
from passlens.viewer.features.timeline.actions import jump
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.conditions import has_steps_behind, is_idle
from passlens.viewer.session.jobs import Job
from passlens.viewer.session.messages import Dialog, Notice
from passlens.viewer.session.session import Session
from passlens.viewer.session.view import NodeTab, PassTab, Preview

INPUTS_DIALOG = Dialog("Inputs for checks")
TOLERANCE_DIALOG = Dialog("Tolerance of checks")


def show_check(session: Session, _: str) -> None:
    session.look(pass_tab=PassTab.CHECK)


def show_match_check(session: Session, _: str) -> None:
    overlay = (
        (session.view.overlay if session.previewed else Preview()) if session.current else None
    )
    session.look(pass_tab=PassTab.CHECK, overlay=overlay)


def show_verdict(session: Session, verdict: str) -> None:
    """Go to the next step with this verdict, or round to the first."""
    position = session.history.position
    if numbers := session.checks.verdicts.numbers(Agreement(verdict)):
        after = position if session.view.pass_tab is PassTab.CHECK else 0
        session.look(pass_tab=PassTab.CHECK)
        jump(session, str(next((n for n in numbers if n > after), numbers[0])))


def show_tensor(session: Session, value: str) -> None:
    node, port = value.split()
    select(session, node)
    session.look(port=int(port), node_tab=NodeTab.TENSOR)
    if is_asking(session):
        session.look(pass_tab=PassTab.MATCHES)


def check_whole(session: Session, _: str) -> None:
    session.look(pass_tab=PassTab.CHECK)
    session.checks.ask_whole()


def switch_background(session: Session, _: str) -> None:
    session.checks.switches.background = not session.checks.switches.background


def switch_stop_on_difference(session: Session, _: str) -> None:
    session.checks.switches.stop_on_difference = not session.checks.switches.stop_on_difference


def reproduce(session: Session, _: str) -> Download:
    checks, history = session.checks, session.history
    change: Step | Outcome | None = history.last
    position = history.position - 1
    if match := session.previewed:
        change, position = checks.refreshed(match), history.position
    if change is None or not change.delta:
        raise UsageError("a reproducer needs a rewrite: preview one, or go to a step that applied")
    steps, rewrite = checks.verdicts.snapshot(), change
    key, folder = session.file_store.reserve()

    def deliver(job: Job[list[Path]]) -> None:
        if problem := problem_of(job):
            session.notice = Notice(problem, is_error=True)
        else:
            session.file_store.offer(key, f"reproducer-step-{position + 1}.zip")

    checks.ask(
        "Writing a reproducer",
        Priority.REPRODUCER,
        lambda verifier: verifier.reproduce(steps, position, rewrite, folder),
        deliver,
    )
    return Download(key)


def offer_inputs(session: Session, _: str) -> None:
    session.dialog = INPUTS_DIALOG


def give_feeds(debugger: Debugger, path: Path) -> None:
    settings = internals(debugger).verification.settings
    try:
        debugger.set_feeds(path, settings.dims if settings else None)
    except UsageError as error:
        reason = str(error).replace(f"{path.parent}{os.sep}", "")
        named = reason if path.name in reason else f"{path.name} does not suit the model: {reason}"
        raise UsageError(named) from error


def take_feeds(session: Session, path: Path) -> None:
    give_feeds(session.debugger, path)
    session.checks.forget()
    session.notice = Notice(f"Checks now run on {path.name}.")


def clear_feeds(session: Session, _: str) -> None:
    settings = session.verification.settings
    session.debugger.set_feeds(None, settings.dims if settings else None)
    session.checks.forget()


def set_dims(session: Session, text: str) -> None:
    settings, dims = session.verification.settings, dict(_dims(text))
    if dims != (settings.dims if settings else {}):
        session.debugger.set_feeds(settings.feeds if settings else None, dims)
        session.checks.forget()
    session.dialog = None


def _dims(text: str) -> Iterator[tuple[str, int]]:
    for entry in filter(None, map(str.strip, text.split(","))):
        name, _, size = map(str.strip, entry.rpartition("="))
        if not name or not size.isdecimal() or int(size) == 0:
            raise UsageError(f'"{entry}" is not a name and a positive size, such as seq=8')
        yield name, int(size)


def offer_tolerance(session: Session, _: str) -> None:
    session.dialog = TOLERANCE_DIALOG


def set_tolerance(session: Session, text: str) -> None:
    """`text` has rtol and atol, a line each. An empty one is not given."""
    rtol, _, atol = (part.strip() or None for part in text.partition("\n"))
    if (tolerance := Tolerance.of(rtol, atol)) != session.verification.tolerance:
        session.verification.set_tolerance(tolerance)
        session.checks.forget()
    session.dialog = None


_waiting = partial(Action, waits=True)

ACTIONS = (
    Action("check", show_check, "Check", ("q",), "Show the check of the preview or the last step"),
    _waiting(
        "bisect",
        bisect,
        "Bisect",
        ("Shift+Q",),
        "Find the first step that changes results",
        menu=Menu.NUMBERS,
        enabled=is_idle,
    ),
    _waiting(
        "reproduce",
        reproduce,
        "Reproducer",
        (),
        "Download this region as tiny models",
        menu=Menu.EXPORTS,
        enabled=lambda session: bool(session.history.last or session.previewed),
    ),
    _waiting(
        "check-whole",
        check_whole,
        "Check the whole model",
        (),
        "Compare outputs with the original's",
        menu=Menu.NUMBERS,
        enabled=has_steps_behind,
    ),
    Action(
        "inputs",
        offer_inputs,
        "Inputs…",
        (),
        "Give checks real inputs, or fix their sizes",
        text_box="dims",
        menu=Menu.NUMBERS,
    ),
    Action(
        "tolerance",
        offer_tolerance,
        text_box="rtol",
        label="Tolerance…",
        about="Say how far a float may move",
        menu=Menu.NUMBERS,
    ),
    Action("match-check", show_match_check),
    Action("show-tensor", show_tensor),
    Action(
        "check-in-background",
        switch_background,
        label="Check every step",
        about="Check the numbers of each rewrite in the background",
        menu=Menu.NUMBERS,
        checked=lambda session: session.checks.switches.background,
    ),
    Action(
        "stop-on-difference",
        switch_stop_on_difference,
        label="Stop on difference",
        about="Make a run wait for each check, and end at the first difference",
        menu=Menu.STOPS,
        checked=lambda session: session.checks.switches.stop_on_difference,
    ),
    _waiting("show-verdict", show_verdict),
    _waiting("clear-feeds", clear_feeds),
    _waiting("set-dims", set_dims),
    _waiting("set-tolerance", set_tolerance),
)
