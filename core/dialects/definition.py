"""All that passlens needs to know about a dialect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class DialectDefinition(ABC):
    """A family of operations. Import libraries only when they are needed, as they are slow to."""

    name: str
    title: str

    @property
    @abstractmethod
    def ops(self) -> OpSet: ...

    @abstractmethod
    def infer(self, call: Call) -> Inferred: ...
