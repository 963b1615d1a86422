"""An engine whose library need not be installed, and which takes what the kernels leave."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from passlens.core.advice import GIVE_PYTHON
from passlens.core.dialects.runtime import Engine
from passlens.core.errors import ModelError
from passlens.core.graph import Array, Graph, Node
from passlens.core.process.child import Child, RefusalError
from passlens.core.process.interpreters import has_library, python_for
from passlens.core.verify.engines.results import Cause, Failure

_LACKS = re.compile(
    r"not (supported|implemented|registered)|unsupported|no opkernel|cannot start|cannot create"
    r"|does(n't| not) (support|contain the operation)",
    re.IGNORECASE,
)


class OptionalEngine(Engine, ABC):
    """`library` is what the child imports, and the name of the extra that installs it."""

    def __init__(
        self, library: str, name: str, worker: Path, timeout: float, python: Path | None
    ) -> None:
        self._library, self._python = library, python_for(library, python)
        self.child = Child(name, worker, timeout, self._python)

    @abstractmethod
    def ask(self, graph: Graph, node: Node, inputs: Sequence[Array]) -> list[Array]: ...

    def run_node(
        self, graph: Graph, node: Node, inputs: Sequence[Array], lack: str
    ) -> Sequence[Array] | Failure:
        if not has_library(self._python, self._library):
            advice = f"install passlens[{self._library}] to run it, or {GIVE_PYTHON}"
            return Failure(Cause.UNSUPPORTED, f"{lack}; {advice}")
        try:
            return self.ask(graph, node, inputs)
        except ModelError as error:
            return Failure(Cause.UNSUPPORTED, str(error))
        except RefusalError as error:
            cause = Cause.UNSUPPORTED if _LACKS.search(str(error)) else Cause.INVALID
            return Failure(cause, str(error))

    def close(self) -> None:
        self.child.close()
