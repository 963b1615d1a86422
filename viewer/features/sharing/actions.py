"""Following a link, and exporting a replay."""

from __future__ import annotations

from collections.abc import Iterator

from passlens.core.debugger import Step, fork, internals
from passlens.core.errors import UsageError
from passlens.viewer.features.recording.actions import choose_graph
from passlens.viewer.features.sharing.link import Link
from passlens.viewer.session.action import Action, Download, Menu
from passlens.viewer.session.messages import Dialog
from passlens.viewer.session.run import Run, share_of
from passlens.viewer.session.session import Session

SHARE_DIALOG = Dialog("Share")


def offer(session: Session, _: str) -> None:
    session.dialog = SHARE_DIALOG


def open_link(session: Session, fragment: str) -> None:
    """Go to a step, running the schedule that far if the history is shorter, and then to a node."""
    if session.running is None and (graph := Link.parse(fragment, 0).graph):
        choose_graph(session, str(graph))
    debugger, history = session.debugger, session.history
    link = Link.parse(fragment, history.position)
    if session.running is not None or link == Link.to(session):
        return

    def steps() -> Iterator[Step | None]:
        while history.position > link.step:
            yield debugger.undo()
        while history.position < min(link.step, len(history.steps)):
            yield debugger.redo()
        while history.position < link.step:
            for step in session.scheduler.pausing(keep_going=True):
                yield step
                if history.position >= link.step:
                    return
            if not debugger.stopped.startswith("a breakpoint"):
                return

    def arrive(_: Run) -> None:
        session.status = None
        session.select(None)
        if last := history.last:
            session.took(last)
        if history.position < link.step:
            raise UsageError(f"the link asks for step {link.step}; there are {history.position}")
        if link.node:
            node = debugger.node(link.node).id
            session.look(inspected=node, reveal=node, seeks_match=False)

    distance = link.step - history.position
    session.look(chosen=None)
    session.start(
        Run(
            "The link",
            steps(),
            share_of(abs(distance)),
            backwards=distance < 0,
            replays=True,
            then=arrive,
            caption=lambda: f"Going to step {link.step:,}…",
        )
    )


def export_replay(session: Session, _: str) -> Download:
    from passlens.viewer.export.frames import Film
    from passlens.viewer.export.replay import replay_html
    from passlens.viewer.export.writing import ensuring_steps

    debugger, status = fork(session.debugger), session.status
    film, history = Film(debugger), internals(debugger).history
    key, folder = session.file_store.reserve()

    def work() -> Iterator[None]:
        yield from ensuring_steps(debugger)
        yield from film.shooting()

    def deliver(_: Run) -> None:
        session.status = status
        path = internals(debugger).path
        name = f"{path.stem if path else 'model'}.replay.html"
        (folder / name).write_bytes(replay_html(film).encode())
        session.file_store.offer(key, name)

    session.dialog = None
    session.start(
        Run(
            "The export",
            work(),
            lambda _: history.position / (len(history.steps) + 1),
            replays=True,
            then=deliver,
            caption=lambda: "Recording the replay…",
        )
    )
    return Download(key)


ACTIONS = (
    Action(
        "share",
        offer,
        "Share",
        ("Ctrl+E",),
        "Copy a link, or export a replay or a picture",
        menu=Menu.EXPORTS,
    ),
    Action("open-link", open_link),
    Action("export-replay", export_replay, waits=True),
)
