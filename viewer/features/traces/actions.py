"""Notes, traces, and the work that an earlier session left."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

from passlens.core.debugger import internals
from passlens.core.debugger.outputs import Output, check_outputs
from passlens.core.errors import UsageError
from passlens.core.trace.archive import SUFFIX
from passlens.viewer.features.files.actions import save_folder, write_or_ask
from passlens.viewer.features.files.file_store import file_name
from passlens.viewer.scene.pinning import positions_on
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.messages import Notice, Question
from passlens.viewer.session.session import Session

HOLDS_SOURCE = "The trace holds lines of the recorded program's source code."


def edit_note(session: Session, _: str) -> None:
    session.notes.start_writing()


def end_note(session: Session, _: str) -> None:
    session.notes.stop_writing()


def write_note(session: Session, event: str) -> None:
    """It comes with every key, so that there is no draft to lose."""
    number, text, title = json.loads(event)
    session.debugger.note(number, text, title=title)


def trace_name(session: Session) -> str:
    return f"{Path(session.path or 'model').stem}{SUFFIX}"


def download_trace(session: Session, _: str) -> Download:
    key, _notes = session.file_store.pack(trace_name(session), partial(_write, session, embed=True))
    if session.record.program:
        session.notice = Notice(HOLDS_SOURCE)
    return Download(key)


def save_trace(session: Session, name: str) -> None:
    name = file_name(name.strip())
    path = save_folder(session) / (name if name.lower().endswith(SUFFIX) else f"{name}{SUFFIX}")
    model = session.record.source.file
    is_temporary = model is not None and session.file_store.holds(model)

    def write() -> None:
        notes = _write(session, path, embed=is_temporary or None)
        session.notice = Notice(f"Saved {path}", tuple(notes))

    # The question is the leave to replace the trace that is open.
    output = Output.trace("saving", path)
    check_outputs([output], internals(session.debugger).files_read, overwrite=True)
    write_or_ask(session, output, write)


def restore(session: Session, _: str) -> None:
    if session.autosave.offer is None:
        raise UsageError("there is no earlier work to restore")

    def proceed() -> None:
        session.autosave.restore()
        session.start_again()

    if session.autosave.has_unsaved_work:
        text = "The earlier work takes the place of the steps and notes that you have made since."
        session.dialog = Question(text, "Restore anyway", proceed)
    else:
        proceed()


def discard(session: Session, _: str) -> None:
    session.autosave.discard()


def put_off(session: Session, _: str) -> None:
    session.autosave.offer = None


def _write(session: Session, path: Path, *, embed: bool | None) -> list[str]:
    debugger, scene = session.debugger, session.scene
    is_plain = not (scene.draws_tensors or scene.folds) and session.view.comparison is None
    placed = positions_on(scene.sheet) if is_plain else {}
    session.record.positions = {node: at for node, at in placed.items() if node in session.graph}
    notes = debugger.save_trace(path, embed=embed, overwrite_input=True)
    session.files.saved_at, session.dialog = session.history.last, None
    session.autosave.saved()
    return notes


ACTIONS = (
    Action(
        "note",
        edit_note,
        "Write a note",
        ("Shift+N",),
        "Write a note on this step",
        waits=True,
        text_box="note-text",
        menu=Menu.REVIEW,
    ),
    Action("end-note", end_note, "Done"),
    Action("write-note", write_note),
    Action(
        "download-trace",
        download_trace,
        "Download trace",
        ("Shift+T",),
        "The whole history and the model, in one file",
        waits=True,
        only_saves=True,
        menu=Menu.EXPORTS,
    ),
    Action("save-trace", save_trace, "Save trace", waits=True, only_saves=True),
    Action("restore", restore, "Restore", waits=True),
    Action("discard-draft", discard, "Discard"),
    Action("put-off-draft", put_off, "Decide later"),
)
