"""Opening, downloading and saving."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from passlens.core.debugger import Debugger, internals
from passlens.core.debugger.outputs import Output, check_outputs
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.debugger.record import LoadOptions
from passlens.core.errors import ModelError, PasslensError, UsageError, unknown_name
from passlens.core.formats import (
    dialect_named_by,
    read_model,
    signatures_of,
    usual_suffix,
)
from passlens.core.graph import Graph
from passlens.core.trace.archive import is_trace
from passlens.core.trace.opening import open_trace
from passlens.core.wording import counted
from passlens.viewer.examples import ASSETS, EXAMPLES, lesson_named
from passlens.viewer.features.checks.actions import give_feeds, take_feeds
from passlens.viewer.features.files.file_store import file_name
from passlens.viewer.features.files.questions import write_if_meant
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.messages import Dialog, Notice, Question
from passlens.viewer.session.session import Session

NOT_FOR_GUESTS = "This server is shared, so nothing is saved on it. Download your work instead."
OPEN_DIALOG = Dialog("Open a model")
SAVE_DIALOG = Dialog("Save on the server")


def offer(dialog: Dialog, session: Session, _: str) -> None:
    session.dialog = dialog


def open_example(session: Session, name: str) -> None:
    paths = {example.path.name: example.path for example in EXAMPLES}
    if name not in paths:
        raise unknown_name("example", name, paths)
    _open(session, paths[name])


def open_lesson(session: Session, name: str) -> None:
    _open(session, lesson_named(name).path)


def open_upload(session: Session, batch: str) -> None:
    session.dialog, store = None, session.file_store
    try:
        path, feeds = store.model_in(batch), store.feeds_in(batch)
        if path == feeds:
            take_feeds(session, path)
            store.discard(path)
        else:
            _open(session, path, feeds, next(iter(signatures_of(path)), None))
    except PasslensError as error:
        store.discard(store.batch(batch))
        raise ModelError(str(error).replace(f"{store.batch(batch)}{os.sep}", "")) from error


def open_signature(session: Session, name: str) -> None:
    if session.path is None or name not in session.files.signatures:
        raise unknown_name("signature", name, session.files.signatures)
    session.dialog = None
    _open(session, session.path, signature=name)


def download(session: Session, _: str) -> Download | None:
    return write_if_meant(session, "Download", partial(_download, session))


def _download(session: Session) -> Download:
    key, notes = session.file_store.pack(new_name(session), session.debugger.save)
    session.files.saved_at, session.dialog = session.history.last, None
    if notes:
        session.notice = Notice("About the downloaded model:", tuple(notes))
    return Download(key)


def save_as(session: Session, name: str) -> None:
    path = save_folder(session) / file_name(name.strip())
    output = Output.model("saving", session.graph, path)
    check_outputs([output], internals(session.debugger).files_read)
    write = partial(write_or_ask, session, output, partial(_save, session, path))
    write_if_meant(session, "Save", write)


def write_or_ask(session: Session, output: Output, write: Callable[[], None]) -> None:
    """Ask first if any of the output's files is there already."""
    if taken := [file for file in output.files if os.path.lexists(file)]:
        text = f"{taken[0].parent} already holds {' and '.join(file.name for file in taken)}."
        session.dialog = Question(text, "Replace", write)
    else:
        write()


def save_folder(session: Session) -> Path:
    """Beside the original, or the working folder for an example or an upload."""
    if session.is_guest:
        raise UsageError(NOT_FOR_GUESTS)
    path = session.path
    if path is None or session.file_store.holds(path) or path.is_relative_to(ASSETS):
        return Path.cwd()
    return path.absolute().parent


def new_name(session: Session) -> str:
    dialect = session.graph.info.format
    suffix = usual_suffix(dialect)
    path = Path(session.record.source.name or "model")
    if dialect_named_by(path) is not dialect:
        path = Path(f"{path.stem}{suffix}")
    return f"{path.stem}.rewritten{path.suffix}"


def has_unsaved_choices(session: Session) -> bool:
    """Whether running the schedule again would not bring the graph back."""
    moved = session.history.last is not session.files.saved_at
    in_force = moved and any(step.manual for step in session.debugger.steps)
    by_hand = in_force or bool(session.history.manual_work_ahead)
    if any(each.autosave.has_unsaved_work for each in session.set_aside.values()):
        return True
    return (by_hand or bool(session.debugger.notes)) and session.autosave.has_unsaved_work


def _open(
    session: Session, path: Path, feeds: Path | None = None, signature: str | None = None
) -> None:
    found = _read_trace(session, path) if is_trace(path) else read_model(path, (), signature)
    old = session.debugger
    debugger = found if isinstance(found, Debugger) else _under_rules_of(old, found, path)
    if feeds is not None:
        give_feeds(debugger, feeds)

    def switch() -> None:
        debugger.breakpoints = replace(old.breakpoints, nodes=set())
        if path != internals(old).path:
            session.file_store.discard(internals(old).path)
        if signature is not None:
            internals(debugger).record.options = LoadOptions(signature=signature)
        session.open(debugger)
        if signature is not None and len(session.files.signatures) > 1:
            session.notice = Notice(f"This is the signature {signature}. Open lists the others.")
        if feeds is not None:
            session.notice = Notice(f"Checks now run on {feeds.name}.")

    if text := _loss(session, debugger, path):
        session.dialog = Question(text, "Open anyway", switch)
    else:
        switch()


def _loss(session: Session, new: Debugger, path: Path) -> str:
    """What to ask about first. A history is given up unasked only for a model that is whole."""
    missing = [
        fault.message for fault in new.faults() if new.graph[fault.nodes[0]].data is not None
    ]
    if has_unsaved_choices(session):
        dropped = "the changes that you made by hand and have not saved"
    elif missing and session.history.steps:
        dropped = f"your history of {counted(len(session.history.steps), 'step')}"
    else:
        return ""
    if not missing:
        return f"Opening {path.name} drops {dropped}."
    return (
        f"{missing[0].replace(f'{path.parent}{os.sep}', '')}. Opening it like this drops "
        f"{dropped}. To open it whole, cancel and choose its files together."
    )


def _read_trace(session: Session, path: Path) -> Debugger:
    """An uploaded trace can refer only to a model that came with it."""
    beside = path.parent if session.file_store.holds(path) else None
    return open_trace(path, session.finders.extensions, beside)


def _under_rules_of(old: Debugger, graph: Graph, path: Path) -> Debugger:
    pipeline, own = old.pipeline, internals(old).finders.extensions
    if (was := internals(old).path) and is_trace(was):  # its passes were chosen for its own model
        pipeline = Pipeline.build(own.passes, installed=own.installed)
    return Debugger(graph, pipeline, path, own)


def _save(session: Session, path: Path) -> None:
    debugger = session.debugger
    notes = debugger.save(path)
    session.files.saved_at, session.dialog = session.history.last, None
    session.notice = Notice(f"Saved {path}", tuple(notes))


ACTIONS = (
    Action(
        "open",
        partial(offer, OPEN_DIALOG),
        "Open",
        ("o",),
        "Open a file or an example",
        menu=Menu.FILES,
    ),
    Action(
        "download",
        download,
        "Download",
        ("d",),
        "Download the model as it stands",
        waits=True,
        only_saves=True,
        menu=Menu.FILES,
    ),
    Action(
        "save",
        partial(offer, SAVE_DIALOG),
        "Save",
        ("w", "Ctrl+S"),
        "Save the model on the server",
        text_box="save-name",
        menu=Menu.FILES,
    ),
    Action("pick-files", None, "Choose files"),
    Action("pick-folder", None, "Choose a SavedModel's folder"),
    Action("open-signature", open_signature, waits=True),
    Action("open-example", open_example, waits=True),
    Action("open-lesson", open_lesson, waits=True),
    Action("open-upload", open_upload, waits=True),
    Action("save-as", save_as, waits=True, only_saves=True),
)
