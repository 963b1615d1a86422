"""Grappler's optimisers, a pass each. They exist only for those who name them."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from passlens.core.adapters.black_box import BlackBox
from passlens.core.adapters.commands import TIMEOUT_SECONDS
from passlens.core.advice import GIVE_PYTHON
from passlens.core.errors import UsageError
from passlens.core.formats import FactLookup, read_model, write_model
from passlens.core.graph import Dialect, Graph, Kind
from passlens.core.graph.ends import model_ends
from passlens.core.process.child import Child
from passlens.core.process.interpreters import has_library, python_for
from passlens.core.process.tasks import Task, current_task
from passlens.core.rewrite.passes import Pass, Phase

_WORKER = Path(__file__).with_name("grappler_worker.py")
_OPTIMISERS = {
    "pruning": "removes the nodes that no output needs, and those that only hand a tensor on",
    "function": "inlines and specialises functions",
    "common_subgraph_elimination": "computes equal nodes once",
    "debug_stripper": "removes assertions, checks and prints",
    "constfold": "computes what follows from constants and fixed shapes",
    "shape": "simplifies arithmetic on shapes",
    "arithmetic": "simplifies arithmetic",
    "remap": "fuses chains of operations into kernels for the CPU",
    "loop": "removes dead branches, and simplifies loops",
    "dependency": "removes the control edges, NoOps and Identities that order nothing",
}


class Grappler:
    """The passes share one child, since importing TensorFlow takes longer than they all do."""

    def __init__(self, python: Path | None) -> None:
        self._python = python
        self._child: Child | None = None

    def optimise(self, optimiser: str, graph: Graph, facts: FactLookup | None) -> Graph:
        """Run one of Grappler's optimisers, once, on the graph as it would be saved."""
        ends = [end.name for end in model_ends(graph)]
        inputs = [node.name for node in graph.of_kind(Kind.INPUT) if node.scope is None]
        child = self._child = self._child or Child(
            "Grappler", _WORKER, TIMEOUT_SECONDS, self._python
        )
        with TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "graph.pb")
            write_model(graph, path, facts)
            with (current_task.get() or Task("Grappler")).ended_by(self._stop):
                changed = child.ask(optimiser, str(path), ends, inputs)
            return read_model(path, ends) if changed else graph

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close()


def grappler_passes(python: Path | None) -> list[Pass]:
    python = python_for("tensorflow", python)
    if not has_library(python, "tensorflow"):
        raise UsageError(
            "Grappler is part of TensorFlow, which is not installed; "
            f"install passlens[tensorflow], or {GIVE_PYTHON}, naming a Python that has it"
        )
    grappler = Grappler(python)
    return [
        BlackBox(
            Grappler.optimise,
            f"grappler-{name.replace('_', '-')}",
            Phase.FRONT,
            formats=(Dialect.TENSORFLOW,),
            enabled=False,
            transform=partial(grappler.optimise, name),
            about=f"Steps through the work of Grappler's {name} optimiser, which {job}.",
        )
        for name, job in _OPTIMISERS.items()
    ]
