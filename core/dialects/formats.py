"""A way of storing a dialect's models. A dialect may have several."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from passlens.core.errors import UsageError
from passlens.core.graph import Fact, Graph, Value

FactLookup: TypeAlias = Callable[[Value], Fact]


class Format(ABC):
    """Every format is asked about every file, so import libraries only to read or write."""

    suffixes: tuple[str, ...] = ()
    """In lower case, the usual one first."""
    side_suffixes: tuple[str, ...] = ()
    """Those of the files that go with a model, such as its weights."""
    memory_type = ""
    """What `adopt` takes, for messages."""

    def recognises(self, path: Path) -> bool:
        """Whether to `read` this file or folder. The first format to say so gets it."""
        return self.fits(path) and (path.is_file() or not path.exists())

    def fits(self, path: Path) -> bool:
        """Whether a model can be saved under this name."""
        return path.suffix.lower() in self.suffixes

    @abstractmethod
    def read(self, path: Path, outputs: Sequence[str]) -> Graph:
        """`outputs` names the tensors to keep; if it is empty, the model's own are kept."""

    def whole(self, path: Path) -> Path:
        """The folder, if the model is one and `path` is a file in it."""
        return path

    def gather(self, folder: Path) -> Path | None:
        """Put together a model that is a folder from the uploaded files in `folder`, if any is."""
        return None

    def signatures(self, path: Path) -> list[str]:
        """The entry points of a model that is read one at a time, the default first."""
        return []

    def read_signature(self, path: Path, signature: str, outputs: Sequence[str]) -> Graph:
        raise UsageError(f"{path} is not a SavedModel, so it has no signature to choose")

    @abstractmethod
    def write(self, graph: Graph, path: Path, facts: FactLookup | None) -> list[str]:
        """Return notes for the user. `facts` is None if the graph is as it was read."""

    def side_files(self, graph: Graph, path: Path) -> list[Path]:
        """The other files that saving may create or replace, now or after rewrites."""
        return [path.with_suffix(suffix) for suffix in self.side_suffixes]

    def parse(self, text: str) -> object | None:
        """The model in memory that the text spells, or None if it does not look like one."""
        return None

    def name_for_text(self, text: str) -> str | None:
        """A file name for a model that is typed into the page. Raise ModelError for a mistake."""
        return None

    def adopt(self, model: object, outputs: Sequence[str]) -> Graph | None:
        """Read a model that is in memory, or return None if it is of another type."""
        return None
