"""Cuts a MetaGraph down to the GraphDef that one signature runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import graph_pb2, meta_graph_pb2, node_def_pb2, types_pb2

from passlens.core.dialects.tensorflow.files.references import Reference
from passlens.core.dialects.tensorflow.saved_model.restoring import ASSIGNMENTS
from passlens.core.dialects.tensorflow.variables import ASSET, UNFILLED, VARIABLES
from passlens.core.errors import ModelError

INIT = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op", "table_initializer")


class Cut:
    """`graph_def` has the signature's names at its ends. `fetches` are those of the outputs.

    `assets` gives the file for each variable that only holds an asset's path. `original` gives each
    variable's name in the file, which it may have had to give up.
    """

    def __init__(self, folder: Path, meta_graph: Any, signature: Any) -> None:
        self._folder, self._meta_graph = folder, meta_graph
        self._nodes: dict[str, Any] = {}
        for node in meta_graph.graph_def.node:
            if self._nodes.setdefault(node.name, node) is not node:
                raise ModelError(f'{folder} has more than one node named "{node.name}"')
        self.assets: dict[str, bytes] = {}
        self.original: dict[str, str] = {}
        self.graph_def = graph_pb2.GraphDef(versions=meta_graph.graph_def.versions)
        inputs, outputs = (dict(_tensors(ends)) for ends in (signature.inputs, signature.outputs))
        self._fed = {self._find(info.name): key for key, info in inputs.items()}
        self._place_assets()
        self._wait_for_tables()
        needed = self._needed([self._find(info.name) for info in outputs.values()])
        self._taken: set[str] = set()
        self._names = {key: self._free(key) for key in inputs}
        self.fetches = [self._free(key) for key in outputs]
        self._kept = {name: name for name in needed if name not in self._taken}
        self._taken.update(self._kept)
        self._kept |= {name: self._free(name) for name in sorted(needed - self._kept.keys())}
        self._add_inputs(inputs)
        self._add_nodes()
        for name, info in zip(self.fetches, outputs.values(), strict=True):
            end = self.graph_def.node.add(name=name, op="Identity", input=[self._spell(info.name)])
            end.attr["T"].type = _plain(info.dtype)
        self._add_functions()

    def _find(self, text: str) -> Reference:
        reference = Reference.parse(text)
        if reference.name not in self._nodes:
            raise ModelError(
                f'{self._folder} has a signature that names "{text}", but no such node'
            )
        return reference

    def _needed(self, ends: list[Reference]) -> set[str]:
        """What the ends depend on, up to the inputs."""
        found: set[str] = set()
        for end in ends:
            if end not in self._fed and end.name in self._nodes and end.name not in found:
                found.add(end.name)
                ends += map(Reference.parse, self._nodes[end.name].input)
        return found

    def _place_assets(self) -> None:
        """A loader feeds each asset's path, to a tensor that a variable may then be set to."""
        paths = {}
        for asset in self._asset_files():
            name = Reference.parse(asset.tensor_info.name).name
            paths[name] = bytes(self._folder.absolute() / "assets" / asset.filename)
            if name in self._nodes:
                self._nodes[name] = _path_constant(name, paths[name])
        done = set()
        for node in self._nodes.values():
            sources = [Reference.parse(text).name for text in node.input]
            if node.op in ASSIGNMENTS and len(sources) > 1 and sources[1] in paths:
                self.assets[sources[0]] = paths[sources[1]]
                done.add(f"^{node.name}")
        for node in self._nodes.values() if done else ():
            node.input[:] = [text for text in node.input if text not in done]

    def _asset_files(self) -> Iterator[Any]:
        yield from self._meta_graph.asset_file_def
        for packed in self._meta_graph.collection_def["saved_model_assets"].any_list.value:
            yield meta_graph_pb2.AssetFileDef.FromString(packed.value)

    def _wait_for_tables(self) -> None:
        """A frozen graph has no loader to fill its tables, so their readers wait for that."""
        graph = self._meta_graph
        roots = [
            name for key in _INIT_COLLECTIONS for name in graph.collection_def[key].node_list.value
        ]
        if INIT in graph.signature_def:
            roots += (info.name for info in graph.signature_def[INIT].outputs.values())
        loading = self._needed(list(map(Reference.parse, roots)))
        fillers = defaultdict(list)
        for name in sorted(loading):
            for table in self._tables_of(self._nodes[name]):
                fillers[table].append(f"^{name}")
        for node in self._nodes.values() if fillers else ():
            if node.name not in loading:
                node.input.extend(
                    text for table in self._tables_of(node) for text in fillers[table]
                )

    def _tables_of(self, node: Any) -> list[str]:
        sources = (self._nodes.get(Reference.parse(t).name) for t in node.input if t[:1] != "^")
        return [source.name for source in sources if source and "HashTable" in source.op]

    def _free(self, wish: str) -> str:
        name = wish = re.sub(r"[^A-Za-z0-9_./>-]|^[^A-Za-z0-9.]|^$", "_", wish).lstrip("_") or "x"
        number = 0
        while name in self._taken:
            number += 1
            name = f"{wish}_{number}"
        self._taken.add(name)
        return name

    def _spell(self, text: str) -> str:
        reference = Reference.parse(text)
        if reference in self._fed:
            return self._names[self._fed[reference]]
        name = self._kept.get(reference.name, reference.name)
        return text if name == reference.name else str(reference._replace(name=name))

    def _add_inputs(self, inputs: Mapping[str, Any]) -> None:
        for key, info in inputs.items():
            node = self.graph_def.node.add(name=self._names[key], op="Placeholder")
            node.attr["dtype"].type = _plain(info.dtype)
            node.attr["shape"].shape.CopyFrom(info.tensor_shape)
            node.attr["shape"].shape.unknown_rank |= not info.HasField("tensor_shape")

    def _add_nodes(self) -> None:
        for name, source in self._nodes.items():
            if name in self._kept:
                node = self.graph_def.node.add()
                node.CopyFrom(source)
                node.name, node.input[:] = self._kept[name], map(self._spell, source.input)
                if node.op in VARIABLES:
                    self.original[node.name] = name
                elif node.op.startswith("Mutable") and "HashTable" in node.op:
                    node.attr[UNFILLED].b = True

    def _add_functions(self) -> None:
        library = self._meta_graph.graph_def.library
        unused = {function.signature.name: function for function in library.function}
        nodes = list(self.graph_def.node)
        for node in nodes:
            named = (f.name for v in node.attr.values() for f in (v.func, *v.list.func))
            for name in (node.op, *named):
                if (function := unused.pop(name, None)) is not None:
                    self.graph_def.library.function.append(function)
                    nodes += function.node_def


def _path_constant(name: str, path: bytes) -> Any:
    node = node_def_pb2.NodeDef(name=name, op="Const")
    tensor = node.attr["value"].tensor
    node.attr["dtype"].type = tensor.dtype = types_pb2.DT_STRING
    node.attr[ASSET].b = True
    tensor.tensor_shape.SetInParent()
    tensor.string_val.append(path)
    return node


def _tensors(ends: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A sparse or ragged tensor is several."""
    for key in sorted(ends):
        info = ends[key]
        if info.HasField("composite_tensor"):
            parts = enumerate(info.composite_tensor.components)
            yield from _tensors({f"{key}_{at}": part for at, part in parts})
        elif info.HasField("coo_sparse"):
            for part in ("indices", "values", "dense_shape"):
                name = getattr(info.coo_sparse, f"{part}_tensor_name")
                dtype = info.dtype if part == "values" else types_pb2.DT_INT64
                yield f"{key}_{part}", meta_graph_pb2.TensorInfo(name=name, dtype=dtype)
        else:
            yield key, info


def _plain(code: int) -> int:
    """A ref type's code is that of its plain type, plus 100."""
    return code % 100
