"""Makes what is left of a SavedModel's state fit into a GraphDef, or says why it does not."""

from __future__ import annotations

import os

from passlens.core.dialects.tensorflow.variables import ASSET, UNFILLED, VARIABLES
from passlens.core.dialects.tensorflow.variables.freezing import freeze
from passlens.core.dialects.tensorflow.variables.handles import Handles, stored_value
from passlens.core.errors import EditError, ModelError
from passlens.core.graph import Graph, Kind
from passlens.core.inference.functions import Calls
from passlens.core.rewrite.draft import Draft
from passlens.core.rewrite.outcome import Stop, require
from passlens.core.wording import counted


def frozen(graph: Graph) -> tuple[Graph, list[str]]:
    """The graph itself if it has no variable with a stored value. The rest are notes."""
    nodes = graph.in_order(node for op in VARIABLES for node in graph.with_op(op))
    variables = [node for node in nodes if graph.inputs(node.id)]
    notes = [f"the graph reads an asset, which must stay at {path}" for path in _assets(graph)]
    for node in graph.of_kind(Kind.OP):
        if UNFILLED in node.attrs:
            raise ModelError(
                f'cannot save a frozen graph: the entries of the table "{node.label}" are in the '
                "checkpoint, and only variables are read from there"
            )
    if not variables:
        return graph, notes
    graph = graph.fork()
    calls = Calls(graph)
    try:
        for variable in variables:
            if variable.id in graph and graph[variable.id].op in VARIABLES:
                require(stored_value(graph, variable), f'"{variable.label}" starts as no constant')
                draft = Draft(graph)
                freeze(draft, Handles(graph, calls, variable, set()))
                graph.apply(draft.finish())
    except (Stop, EditError) as error:
        raise ModelError(f"cannot save a frozen graph: {error}") from error
    count = len(variables)
    return graph, [f"froze {counted(count, 'variable')}, as a GraphDef holds none", *notes]


def _assets(graph: Graph) -> list[str]:
    marked = (node.data for node in graph.of_kind(Kind.CONSTANT) if ASSET in node.attrs)
    paths = (item for data in marked if data and data.readable for item in data.array.flat)
    return sorted({os.fsdecode(path) for path in paths if isinstance(path, bytes)})
