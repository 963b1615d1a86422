"""All that passlens needs to know about a dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from passlens.core.dialects.conventions import Conventions

if TYPE_CHECKING:
    from passlens.core.dialects.adapters import Adapters
    from passlens.core.dialects.builder import Builder
    from passlens.core.dialects.captions import Captions
    from passlens.core.dialects.catalogue import Catalogue
    from passlens.core.dialects.control_flow import ControlFlow
    from passlens.core.dialects.formats import Format
    from passlens.core.dialects.functions import Functions
    from passlens.core.dialects.hints import OpHints
    from passlens.core.dialects.native import NativeData
    from passlens.core.dialects.own_passes import OwnPasses
    from passlens.core.dialects.quantisation import Quantisation
    from passlens.core.dialects.recorded import ItemReader
    from passlens.core.dialects.runtime import Runtime
    from passlens.core.dialects.structure import Structure
    from passlens.core.dialects.traits import OpSet
    from passlens.core.inference.call import Call, Inferred


class DialectDefinition:
    """A family of operations, as a set of parts. All but the first three have defaults.

    A subclass sets a part as a class attribute, or as a cached property if it is slow to import.
    """

    name: str
    title: str
    formats: Sequence[Format]
    conventions: Conventions = Conventions()

    def infer(self, call: Call) -> Inferred:
        """What is known of a node's results, given its inputs."""
        from passlens.core.inference.call import Inferred

        return Inferred()

    def item_reader(self) -> ItemReader:
        """A new reader of what the probe records of one graph."""
        raise NotImplementedError(f"{self.title} graphs are not recorded")

    @cached_property
    def functions(self) -> Functions:
        """How functions are defined and called, if the dialect has any."""
        from passlens.core.dialects.functions import Functions

        return Functions()

    @cached_property
    def ops(self) -> OpSet:
        from passlens.core.dialects.traits import OpSet

        return OpSet()

    @cached_property
    def hints(self) -> OpHints:
        from passlens.core.dialects.hints import OpHints

        return OpHints()

    @cached_property
    def adapters(self) -> Adapters:
        from passlens.core.dialects.adapters import Adapters

        return Adapters()

    @cached_property
    def quantisation(self) -> Quantisation:
        from passlens.core.dialects.quantisation import Quantisation

        return Quantisation()

    @cached_property
    def runtime(self) -> Runtime:
        from passlens.core.dialects.runtime import Runtime

        return Runtime()

    @cached_property
    def builder(self) -> Builder:
        from passlens.core.dialects.builder import Builder

        return Builder()

    @cached_property
    def control_flow(self) -> type[ControlFlow]:
        from passlens.core.dialects.control_flow import ControlFlow

        return ControlFlow

    @cached_property
    def catalogue(self) -> Catalogue:
        from passlens.core.dialects.catalogue import Catalogue

        return Catalogue()

    @cached_property
    def native(self) -> NativeData:
        from passlens.core.dialects.native import NativeData

        return NativeData()

    @cached_property
    def passes(self) -> OwnPasses:
        from passlens.core.dialects.own_passes import OwnPasses

        return OwnPasses()

    @cached_property
    def captions(self) -> Captions:
        from passlens.core.dialects.captions import Captions

        return Captions()

    @cached_property
    def structure(self) -> Structure:
        from passlens.core.dialects.structure import Structure

        return Structure()
