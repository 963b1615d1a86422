"""Reads and writes models, in whichever of the dialects' formats takes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from passlens.core.dialects import definition_of, definitions
from passlens.core.dialects.foreign import reject_foreign
from passlens.core.dialects.formats import FactLookup, Format
from passlens.core.dialects.registry import broken_packages
from passlens.core.errors import ModelError, UsageError
from passlens.core.formats.archives import is_archive, unpack_for_this_process
from passlens.core.graph import Dialect, Graph

__all__ = [
    "FactLookup",
    "adopt_model",
    "all_formats",
    "check_target",
    "dialect_named_by",
    "files_written",
    "format_of",
    "gathered_model",
    "parse_model",
    "read_model",
    "signatures_of",
    "usual_suffix",
    "whole_model",
    "write_model",
]


def all_formats() -> Iterator[Format]:
    return (each for definition in definitions() for each in definition.formats)


def format_of(path: Path) -> Format | None:
    return next((each for each in all_formats() if each.recognises(path)), None)


def gathered_model(uploads: Path) -> Path | None:
    return next(filter(None, (each.gather(uploads) for each in all_formats())), None)


def whole_model(path: Path) -> Path:
    """A model that is a folder goes by that, whichever of its files is named."""
    with suppress(OSError):  # reading it will say what is wrong
        return found.whole(path) if (found := format_of(path)) else path
    return path


def signatures_of(path: Path) -> list[str]:
    with _reading(path):
        return found.signatures(path) if (found := format_of(path)) else []


def dialect_named_by(path: Path) -> Dialect | None:
    """The dialect whose models have such names. The file need not exist."""
    owners = (d.name for d in definitions() if any(each.fits(path) for each in d.formats))
    return next(map(Dialect, owners), None)


def usual_suffix(dialect: Dialect) -> str:
    return next(iter(_suffixes(definition_of(dialect).formats)), "")


def read_model(path: Path, outputs: Sequence[str] = (), signature: str | None = None) -> Graph:
    with _reading(path):
        if is_archive(path):
            return _read_archive(path, outputs, signature)
        if (found := format_of(path)) is None:
            reject_foreign(path)
            known = "; ".join(
                [", ".join(_suffixes([*all_formats()])), *map(str, broken_packages())]
            )
            raise ModelError(f"{path} is not a model that passlens reads: {known}")
        if signature is None:
            graph = found.read(path, outputs)
        else:
            graph = found.read_signature(path, signature, outputs)
        graph.files |= {path.absolute()}
        return graph


def _read_archive(archive: Path, outputs: Sequence[str], signature: str | None) -> Graph:
    folder = unpack_for_this_process(archive)
    models = [folder] if format_of(folder) else sorted(filter(format_of, folder.iterdir()))
    if not models:
        raise ModelError(f"{archive} holds no model that passlens reads")
    if len(models) > 1:
        names = " and ".join(path.name for path in models[:3])
        raise ModelError(f"{archive} holds separate models, {names}; unpack it and open one")
    try:
        graph = read_model(models[0], outputs, signature)
    except ModelError as error:
        raise ModelError(str(error).replace(str(folder), str(archive))) from error
    graph.files |= {archive.absolute()}
    return graph


def parse_model(text: str) -> object | None:
    """The model in memory that the text spells, if it looks like any format's."""
    parsed = (each.parse(text) for each in all_formats())
    return next((model for model in parsed if model is not None), None)


def adopt_model(model: object, outputs: Sequence[str] = ()) -> Graph:
    for each in all_formats():
        if (graph := each.adopt(model, outputs)) is not None:
            return graph
    types = " or ".join(each.memory_type for each in all_formats() if each.memory_type)
    raise UsageError(f"a model is a path or an {types}, not {type(model).__name__}")


def check_target(dialect: Dialect, path: Path) -> Format:
    """The format that saves a model under this name. Refuses a name that none does."""
    formats = definition_of(dialect).formats
    found = next((each for each in formats if each.fits(path)), None)
    if found is None:
        fitting = " or ".join(_suffixes(formats))
        raise ModelError(f"cannot save this model as {path}: the name must end in {fitting}")
    if not path.parent.is_dir():
        raise ModelError(f"cannot write {path}: there is no folder {path.parent}")
    return found


def files_written(graph: Graph, path: Path) -> list[Path]:
    """Every file that saving under this name may create or replace, now or after rewrites."""
    return [path, *check_target(graph.info.format, path).side_files(graph, path)]


def write_model(graph: Graph, path: Path, facts: FactLookup | None = None) -> list[str]:
    found = check_target(graph.info.format, path)
    try:
        return found.write(graph, path, facts)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from error


def _suffixes(formats: Sequence[Format]) -> list[str]:
    return [suffix for each in formats for suffix in each.suffixes]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from error
