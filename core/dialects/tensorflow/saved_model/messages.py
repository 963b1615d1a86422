"""The messages of a SavedModel that tensorboard does not have, with the fields that are read."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from tensorboard.compat.proto import meta_graph_pb2, tensor_shape_pb2

_PACKAGE = "passlens.saved_model"
_NUMBER = ""
# Each field is its number, its name and its message type. A star makes it a list.
_MESSAGES = {
    "SavedModel": [
        (1, "saved_model_schema_version", _NUMBER),
        (2, "*meta_graphs", ".tensorboard.MetaGraphDef"),
    ],
    "Header": [(1, "num_shards", _NUMBER), (2, "endianness", _NUMBER)],
    "Extent": [(1, "start", _NUMBER), (2, "length", _NUMBER)],
    "Slice": [(1, "*extent", f".{_PACKAGE}.Extent")],
    "Entry": [
        (1, "dtype", _NUMBER),
        (2, "shape", ".tensorboard.TensorShapeProto"),
        (3, "shard_id", _NUMBER),
        (4, "offset", _NUMBER),
        (5, "size", _NUMBER),
        (7, "*slices", f".{_PACKAGE}.Slice"),
    ],
}


def _classes() -> list[Any]:
    imports = [module.DESCRIPTOR.name for module in (meta_graph_pb2, tensor_shape_pb2)]
    file = FileDescriptorProto(name=f"{_PACKAGE}.proto", package=_PACKAGE, dependency=imports)
    for message, fields in _MESSAGES.items():
        described = file.message_type.add(name=message)
        for number, name, type_name in fields:
            described.field.add(
                number=number,
                name=name.lstrip("*"),
                label=Field.LABEL_REPEATED if name.startswith("*") else Field.LABEL_OPTIONAL,
                type=Field.TYPE_MESSAGE if type_name else Field.TYPE_INT64,
                type_name=type_name or None,
            )
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return [message_factory.GetMessageClass(added.message_types_by_name[n]) for n in _MESSAGES]


SavedModel, Header, Extent, Slice, Entry = _classes()
