"""Whatever the user does, the page does what it shows."""

import random
from collections import Counter

import pytest

from passlens import graph_pass, load, op, rule
from passlens.core.debugger import Status
from passlens.core.graph import Kind
from passlens.viewer.features.canvas.focus import take_focus
from passlens.viewer.features.status import panel as status
from passlens.viewer.features.timeline import panel as timeline
from passlens.viewer.session.session import Session
from tests.viewer.driving import act, finish

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2] x, float[3] w) => (float[2] y, float[2] bad) {
    a = Identity(x)  b = Relu(a)  c = Tanh(b)  d = Identity(c)  e = Relu(d)  f = Tanh(e)
    g = Relu(f)  h = Identity(g)  y = Cos(h)  bad = Add(x, w) }"""


def swap(old, new):
    return rule(op(old), name=f"{old}-to-{new}")(
        lambda m, edit: edit.replace(m.root, new, m.root.input())
    )


@graph_pass()
def no_tanh(graph):
    for node in graph.walk("Tanh"):
        with graph.edit(node) as edit:
            edit.replace(node, "Sin", node.input())


RULES = [swap("Abs", "Neg"), swap("Relu", "Abs"), swap("Relu", "Exp"), no_tanh]
PASSES = ["remove-identity", *(each.name for each in RULES)]


class User:
    """Each public method is one thing to do, with the promises that the page makes about it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.session = Session(load(MODEL, rules=RULES, passes=PASSES))
        self.session.checks.switches.background = False
        self.history, self.points = self.session.history, self.session.debugger.breakpoints
        self.seen = Counter()
        finish(self.session)

    def _do(self, action, text=""):
        """Steps are dropped only where another takes their place, and work only when asked."""
        session, before = self.session, list(self.history.steps)
        noted = [before[number - 1] for number in session.debugger.notes if number]
        session.notice = None
        act(session, action, text)
        assert not (session.notice and session.notice.is_error), session.notice
        if asked := session.dialog is not None:
            act(session, "confirm")
        steps = self.history.steps
        dropped = [old for at, old in enumerate(before) if not any(old is s for s in steps[at:])]
        assert asked == any(s.manual or any(s is n for n in noted) for s in dropped)
        if dropped:
            old, new = dropped[0], steps[len(before) - len(dropped)]
            assert _gist(old) != _gist(new)
            self.seen["dropped"] += 1

    def _take(self, action):
        session, position = self.session, self.history.position
        line, focus = str(status.render(session)), take_focus(session)
        was_error = self.history.last and self.history.last.status is Status.ERROR
        is_highlighted = focus.current and not session.view.is_dismissed
        if focus.current and focus.current.delta is None:
            is_highlighted = not (was_error or self.history.is_settled(focus.current))
        self._do(action)
        if "Next: " not in line:
            assert self.history.position == position
            return
        step = self.history.last
        assert self.history.position == position + 1
        assert f" {step.pass_name}'" in line[line.index("Next: ") :]
        if is_highlighted or focus.preview:
            assert (step.pass_name, step.anchor) == (focus.current.pass_name, focus.current.anchor)
        if focus.preview:
            assert focus.preview.ids_in(step.delta) is not None
            self.seen["previewed"] += 1

    def step(self):
        self._take("step")

    def preview_and_step(self):
        self._do("preview")
        self._take("step")

    def play(self):
        coming, undone = self.session.coming, self.history.next_undone
        line, position = str(status.render(self.session)), self.history.position
        self._do("advance")
        if take_focus(self.session).preview:
            self._take(self.random.choice(["advance", "step"]))
        if self.history.position > position:
            step = self.history.last
            if coming and "Redo and Play" not in line:
                assert (step.pass_name, step.anchor) == (coming.pass_name, coming.anchor)
            else:
                assert step is undone

    def look(self):
        self._do(self.random.choice(["next-match", "previous-match", "follow", "preview"]))

    def choose(self):
        self._do("choose-pass", self.random.choice(PASSES))

    def switch(self):
        self._do("switch-pass", self.random.choice(PASSES))

    def skip(self):
        match = self.session.current
        self._do("skip")
        if match and (coming := self.session.coming):
            assert (coming.pass_name, coming.anchor) != (match.pass_name, match.anchor)

    def undo(self):
        self._do(self.random.choice(["undo", "redo", "retreat"]))

    def jump(self):
        self._do("jump", self.random.randint(0, len(self.history.steps)))

    def note(self):
        self.session.debugger.note(self.history.position, "mine")

    def set_breakpoint(self):
        nodes = [node.id for node in self.session.graph if node.kind is Kind.OP]
        self.points.nodes = {self.random.choice(nodes)}
        self.points.passes = set(self.random.sample(PASSES, self.random.randint(0, 1)))

    def run(self):
        start, action = self.history.position, self.random.choice(["run-all", "run-pass"])
        self._do(action)
        for step in self.history.done[start + 1 :]:
            assert self.points.nodes.isdisjoint(step.delta.touched)
        if self.session.previewed and self.session.debugger.stopped.startswith("a breakpoint"):
            self.seen["stopped"] += 1
            position = self.history.position
            if self.session.notice is None and self.random.random() < 0.5:
                self._do(action)
                assert self.history.position > position
        assert "a node (" not in str(timeline.render(self.session))

    def break_at_once(self):
        self._do("follow")
        is_stopped = self.session.status and self.session.status.headline.startswith("Stopped at")
        if (match := self.session.coming) and not is_stopped:
            self.points.nodes.add(match.anchor)
            position = self.history.position
            self._do("run-all")
            assert self.history.position == position


def _gist(step):
    return step.pass_name, step.status, step.anchor, step.delta.removed


@pytest.mark.parametrize("seed", range(4))
def test_the_page_keeps_its_promises(seed):
    user = User(seed)
    moves = [getattr(user, name) for name in sorted(vars(User)) if not name.startswith("_")]
    for move in user.random.choices([*moves, user.jump], k=250):
        move()
    assert set(user.seen) == {"dropped", "previewed", "stopped"}
