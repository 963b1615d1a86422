"""What a package needs in order to add a dialect. See docs/dialects.md."""

from passlens.core.dialects.builder import Builder
from passlens.core.dialects.captions import Captions
from passlens.core.dialects.catalogue import Catalogue
from passlens.core.dialects.conventions import Conventions, TensorNames
from passlens.core.dialects.definition import DialectDefinition
from passlens.core.dialects.formats import Format
from passlens.core.dialects.own_passes import OwnPasses
from passlens.core.dialects.runtime import Runtime
from passlens.core.dialects.traits import OpDefinition, Operand, OpSet, Trait
from passlens.core.editing.signature import Signature
from passlens.core.errors import ModelError
from passlens.core.formats.files import atomic_write
from passlens.core.graph import Edge, Graph, ModelInfo, Node, Output, Tensor
from passlens.core.inference.call import Call, InferenceError, Inferred

__all__ = [
    "Builder",
    "Call",
    "Captions",
    "Catalogue",
    "Conventions",
    "DialectDefinition",
    "Edge",
    "Format",
    "Graph",
    "InferenceError",
    "Inferred",
    "ModelError",
    "ModelInfo",
    "Node",
    "OpDefinition",
    "OpSet",
    "Operand",
    "Output",
    "OwnPasses",
    "Runtime",
    "Signature",
    "Tensor",
    "TensorNames",
    "Trait",
    "atomic_write",
]
