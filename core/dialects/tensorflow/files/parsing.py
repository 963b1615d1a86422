"""From a file's bytes to a GraphDef, or to one line that says why not."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import graph_pb2

from passlens.core import limits
from passlens.core.errors import ModelError, one_line


def is_text(path: Path) -> bool:
    return path.suffix.lower() == ".pbtxt"


def parse_graph_def(path: Path) -> Any:
    graph_def = graph_pb2.GraphDef()
    try:
        if is_text(path):
            text = path.read_text(encoding="utf-8-sig")
            limits.require_shallow_text(path, text)
            text_format.Parse(text, graph_def)
        else:
            graph_def.ParseFromString(path.read_bytes())
    except UnicodeDecodeError as error:
        raise ModelError(f"{path} is not UTF-8 text; a binary GraphDef must end in .pb") from error
    except (text_format.ParseError, ValueError) as error:  # the latter for an enum out of range
        # The parser quotes the whole line, which may be megabytes of weights, before the cause.
        cause = one_line(re.sub(r" : '.*': ", ": ", str(error)), 160)
        raise ModelError(f"{path} is cut off or is not a text GraphDef: {cause}") from error
    except DecodeError as error:
        raise ModelError(f"{path} is cut off or is not a TensorFlow GraphDef") from error
    if not graph_def.node:
        raise ModelError(f"{path} is not a TensorFlow GraphDef, or holds no nodes")
    limits.require_within(path, len(graph_def.node), limits.MAX_NODES, "nodes")
    require_named_nodes(path, graph_def)
    return graph_def


def require_named_nodes(path: Path, graph_def: Any) -> None:
    for position, node in enumerate(graph_def.node, 1):
        if not (node.name and node.op):
            lacking = f'"{node.name}" has no op' if node.name else f"{position} has no name"
            raise ModelError(f"{path} is not a valid GraphDef: node {one_line(lacking, 160)}")
