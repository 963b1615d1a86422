"""How a message names a setting: by its flag, or on the page by its control.

Only this file and `viewer/cli/` spell a flag. The words are chosen when the message is made, so put
an `Advice` into a message there and then, and not into a constant.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

_hosts: dict[object, threading.Thread] = {}
_answers_page = ContextVar("answers_page", default=False)


def serving_page() -> Callable[[], object]:
    """Until the result is called, other threads work for a page. This one is still the user's."""
    _hosts[page := object()] = threading.current_thread()
    return partial(_hosts.pop, page, None)


def answer_page(answers: bool) -> None:
    """For a child process, which is told whom its parent works for."""
    _answers_page.set(answers)


def is_for_page() -> bool:
    hosts = list(_hosts.values())
    return _answers_page.get() or (bool(hosts) and threading.current_thread() not in hosts)


@dataclass(frozen=True, slots=True)
class Advice:
    """Where the page has no control for a setting, its words say to restart with the flag."""

    terminal: str
    page: str

    def __str__(self) -> str:
        return self.page if is_for_page() else self.terminal


GIVE_FEEDS = Advice("give real ones with --feeds", "drop an .npz file of real ones on the page")
GIVE_PYTHON = Advice("give --python", "restart passlens with --python")
GIVE_RULES = Advice("load its code with --rules", "to load its code, restart passlens with --rules")
GIVE_SIGNATURE = Advice("choose with --signature", "choose one under Open")
GIVE_TRACE_MODEL = Advice(
    "say where it is with --trace-model", "choose the trace, the model and its weights together"
)
FREEZE_WEIGHTS = Advice(
    "--passes default,freeze-weights makes it a constant",
    "switching on the pass freeze-weights makes it a constant",
)
NEW_OPSET = Advice("--opset", "the move to opset")
RECORD_A_SCRIPT = "passlens record --open -- python my.py"
"""A whole command, so it reads the same on the page."""


def go_on_without(pass_name: str) -> Advice:
    return Advice(
        f"go on with --keep-going or --skip {pass_name}",
        f"press Run all to go on, or switch {pass_name} off",
    )
