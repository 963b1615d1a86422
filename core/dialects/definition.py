"""All that passlens needs to know about a dialect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions

if TYPE_CHECKING:
    from passlens.core.dialects.hints import OpHints
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class DialectDefinition(ABC):
    """A family of operations. Import libraries only when they are needed, as they are slow to."""

    name: str
    title: str
    conventions: Conventions = Conventions()

    @property
    @abstractmethod
    def ops(self) -> OpSet: ...

    @abstractmethod
    def infer(self, call: Call) -> Inferred: ...

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.native import NativeData

        return NativeData()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.runtime import Runtime

        return Runtime()

    @cached_property
    def hints(self) -> OpHints:
        from passlens.core.dialects.hints import OpHints

        return OpHints()
