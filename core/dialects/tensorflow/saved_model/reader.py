"""From a SavedModel's folder to the graph of one signature."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from passlens.core import limits
from passlens.core.advice import GIVE_SIGNATURE
from passlens.core.dialects.foreign import is_lfs_pointer, reject_foreign
from passlens.core.dialects.tensorflow.files.parsing import is_text, require_named_nodes
from passlens.core.dialects.tensorflow.files.reader import from_graph_def
from passlens.core.dialects.tensorflow.functions import expansion
from passlens.core.dialects.tensorflow.saved_model.checkpoint import Checkpoint
from passlens.core.dialects.tensorflow.saved_model.messages import SavedModel
from passlens.core.dialects.tensorflow.saved_model.restoring import stored_variables
from passlens.core.dialects.tensorflow.saved_model.signature import Cut
from passlens.core.dialects.tensorflow.variables import ASSET, VARIABLES
from passlens.core.errors import ModelError, UsageError, one_line
from passlens.core.graph import Delta, Dialect, Edge, Fact, Graph, Kind, Node, Shape, Tensor
from passlens.core.inference.functions import callees

_DEFAULT = "serving_default"


def signature_names(file: Path) -> list[str]:
    """The default one is first."""
    return sorted(_signatures(file), key=lambda name: (name != _DEFAULT, name))


def read(file: Path, signature: str | None, outputs: Sequence[str]) -> Graph:
    folder, found = file.parent, _signatures(file)
    name = _choose(folder, sorted(found), signature)
    meta_graph = found[name]
    limits.require_within(file, len(meta_graph.graph_def.node), limits.MAX_NODES, "nodes")
    try:
        cut = Cut(folder, meta_graph, meta_graph.signature_def[name])
    except (DecodeError, ValueError) as error:
        raise ModelError(f"{file} is damaged: {one_line(error)}") from error
    if not cut.fetches:
        raise ModelError(f'the signature "{name}" of {folder} has no outputs')
    require_named_nodes(file, cut.graph_def)
    graph = from_graph_def(file, cut.graph_def, outputs or cut.fetches)
    _require_shallow_calls(file, graph)
    _add_stored_values(graph, folder, meta_graph, cut)
    graph.files |= {file.absolute(), folder.absolute()}
    return graph


def _signatures(file: Path) -> dict[str, Any]:
    """Each one's MetaGraph. Of several that have it, the one for plain serving is taken."""
    if is_lfs_pointer(file):
        reject_foreign(file)
    limits.require_small_file(file, text=is_text(file))
    model = SavedModel()
    try:
        if is_text(file):
            text = file.read_text(encoding="utf-8-sig")
            limits.require_shallow_text(file, text)
            text_format.Parse(text, model, allow_unknown_field=True)
        else:
            model.ParseFromString(file.read_bytes())
    except (DecodeError, UnicodeDecodeError, text_format.ParseError) as error:
        raise ModelError(f"{file} is cut off or is not a SavedModel") from error
    if not model.meta_graphs:
        raise ModelError(f"{file} is empty or is not a SavedModel")
    graphs = sorted(model.meta_graphs, key=lambda each: each.meta_info_def.tags == ["serve"])
    return {name: g for g in graphs for name in g.signature_def if not name.startswith("__")}


def _choose(folder: Path, names: list[str], wanted: str | None) -> str:
    if not names:
        raise ModelError(f"{folder} has no signature; export it again with `signatures=`")
    listed = one_line(", ".join(names), 400)
    if wanted is None and len(names) > 1 and _DEFAULT not in names:
        raise UsageError(f"{folder} has several signatures; {GIVE_SIGNATURE}: {listed}")
    if wanted is not None and wanted not in names:
        raise UsageError(f'{folder} has no signature "{wanted}"; it has {listed}')
    return wanted or (_DEFAULT if _DEFAULT in names else names[0])


def _require_shallow_calls(file: Path, graph: Graph) -> None:
    """Inlining writes every call out. It leaves a function that calls itself."""
    main = (node for node in graph.of_kind(Kind.OP) if node.scope is None)
    names = Counter(callee.name for node in main for callee in callees(graph, node))
    total = 0
    for name, calls in names.items():
        if (size := expansion(graph, graph[graph.functions[name]])) is not None:
            total += calls * size.nodes
            limits.require_within(file, size.depth, limits.MAX_BODY_DEPTH, "levels of nested calls")
            limits.require_within(file, total, limits.MAX_NODES, "nodes once its calls are inlined")


def _add_stored_values(graph: Graph, folder: Path, meta_graph: Any, cut: Cut) -> None:
    """Each variable gets a constant for its one input. The checkpoint is opened only if needed."""
    stored, checkpoint = stored_variables(meta_graph), None
    nodes, edges = list[Node](), []
    for variable in graph.of_kind(Kind.OP):
        if variable.op not in VARIABLES or variable.scope or graph.inputs(variable.id):
            continue
        name, attrs = cut.original[variable.name], {}
        if name in cut.assets:
            data, attrs = Tensor.of(np.array(cut.assets[name], object)), {ASSET: True}
        elif name in stored:
            checkpoint = checkpoint or Checkpoint(folder)
            data = checkpoint.tensor(*stored[name])
            _require_fit(folder, variable, data)
        else:
            problem = f'the checkpoint does not set the variable "{name}"'
            data = Tensor(None, (), lambda: np.empty(0), problem=problem)
        at, label = graph.next_id + len(nodes), f"{variable.name}/stored"
        nodes.append(
            Node(
                at,
                "Const",
                Dialect.TENSORFLOW,
                label,
                Kind.CONSTANT,
                attrs,
                order=variable.order,
                data=data,
            )
        )
        edges.append(Edge(at, 0, variable.id, 0))
    graph.apply(Delta(added=tuple(nodes), added_edges=tuple(edges)))
    graph.revision, graph.original_weight_bytes = 0, graph.weight_bytes
    graph.files |= checkpoint.files if checkpoint else set()


def _require_fit(folder: Path, variable: Node, data: Tensor) -> None:
    dtype, shape = variable.attrs.get("dtype"), variable.attrs.get("shape")
    stated = Fact(
        dtype if isinstance(dtype, np.dtype) else None, shape if isinstance(shape, Shape) else None
    )
    if variable.op == "VarHandleOp" and stated.contradicts(Fact.of(data.dtype, data.shape)):
        raise ModelError(
            f'the variable "{variable.name}" of {folder} is {stated}, but its checkpoint has {data}'
        )
