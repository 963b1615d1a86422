"""The zip file around a program."""

from __future__ import annotations

import json
import struct
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passlens.core import limits
from passlens.core.dialects.foreign import AOT_INDUCTOR, TORCH_FILE, TORCHSCRIPT, reject_foreign
from passlens.core.errors import ModelError, one_line
from passlens.core.formats.files import atomic_write
from passlens.core.graph.storage import Content, DataFile, Span, chunks, spill
from passlens.core.trace.fields import DamageError

MODEL = "model"
"""The program that `torch.export.load` returns."""
OLD_PROGRAM = "serialized_exported_program.json"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError)

_HEADER = struct.Struct("<4s22xHH")
_MAGIC = b"PK\x03\x04"
_ENCRYPTED = 1
_MARKS = {
    "archive_format": b"pt2",
    "archive_version": b"0",
    "byteorder": b"little",
    ".data/version": b"6\n",
}


@dataclass(frozen=True, slots=True, eq=False)
class Member:
    """A file's bytes, and the checksum that its archive states."""

    content: Content
    checksum: int | None = None


class Archive:
    """Members go by their paths below the archive's one folder."""

    def __init__(self, path: Path, opened: zipfile.ZipFile) -> None:
        self.path = path
        self._zip = opened
        self._file = DataFile(path)
        members = [each for each in opened.infolist() if not each.filename.endswith("/")]
        has_root = all("/" in each.filename for each in members)
        self.members = {m.filename.split("/", 1)[1] if has_root else m.filename: m for m in members}
        packed = (m.file_size for m in members if m.compress_type != zipfile.ZIP_STORED)
        limits.require_within(path, sum(packed), limits.MAX_TEXT_BYTES, "compressed bytes")
        for each in members:
            if each.flag_bits & _ENCRYPTED:
                raise ModelError(f"{path} is encrypted")
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DamageError("it is compressed in a way that torch does not read")
            if each.header_offset < 0:
                raise DamageError("its start is cut off")

    @property
    def programs(self) -> list[str]:
        paths = (name for name in self.members if name.startswith("models/"))
        return [name.removeprefix("models/")[:-5] for name in paths if name.endswith(".json")]

    def program_name(self) -> str:
        """Which program to open. Empty for the layout of torch 2.7 and earlier."""
        if "byteorder" in self.members and self.read("byteorder") == b"big":
            raise ModelError(f"{self.path} was saved on a big-endian machine")
        if OLD_PROGRAM in self.members:
            return ""
        if MODEL in (names := self.programs) or len(names) == 1:
            return MODEL if MODEL in names else names[0]
        if names:
            raise ModelError(
                f"{self.path} holds several programs ({one_line(', '.join(names), 80)}); save one "
                'alone with `torch.export.save(load_pt2(FILE).exported_programs[NAME], "one.pt2")`'
            )
        if any(name.startswith("data/aotinductor/") for name in self.members):
            raise ModelError(f"{self.path} is {AOT_INDUCTOR}")
        if "data.pkl" in self.members:
            what = TORCHSCRIPT if "constants.pkl" in self.members else TORCH_FILE
            raise ModelError(f"{self.path} is {what}")
        raise ModelError(f"{self.path} is a zip archive with no exported program in it")

    def read(self, name: str) -> bytes:
        if name not in self.members:
            raise DamageError(f"{one_line(name, 80)} is missing")
        member = self.members[name]
        limits.require_within(self.path, member.file_size, limits.MAX_TEXT_BYTES, "bytes of text")
        with self._zip.open(member) as stream:
            return stream.read(member.file_size)

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def member(self, name: str) -> Member:
        """torch never compresses, so the bytes can stay where they are."""
        found = self.members[name]
        if found.compress_type != zipfile.ZIP_STORED:
            return Member(spill(memoryview(self.read(name))))
        if found.header_offset + _HEADER.size <= self._file.size:
            magic, *lengths = _HEADER.unpack(self._file.read(found.header_offset, _HEADER.size))
            start = found.header_offset + _HEADER.size + sum(lengths)
            if magic == _MAGIC and start + found.file_size <= self._file.size:
                return Member(Span(self._file, start, found.file_size), found.CRC)
        raise DamageError(f"{one_line(name, 80)} is not where the index says")


def open_zip(path: Path) -> zipfile.ZipFile:
    if path.is_file() or not path.exists():
        with path.open("rb") as stream:
            if stream.read(len(_MAGIC)) == _MAGIC:
                if not zipfile.is_zipfile(stream):
                    raise DamageError("its end is cut off")
                return zipfile.ZipFile(path)
    reject_foreign(path)
    raise ModelError(f"{path} is not an exported program, which is a zip archive")


def write_archive(path: Path, members: Iterable[tuple[str, Member]]) -> None:
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, member in members:
            entry = zipfile.ZipInfo(f"archive/{name}")
            entry.file_size = len(member.content)
            with archive.open(entry, "w") as sink:
                sink.writelines(chunks(member.content))
            if member.checksum not in (None, entry.CRC):
                raise ModelError(f"cannot save {path}: the open model's weights are damaged")
        for name, data in _MARKS.items():
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), data)
