"""Recognises a file of OpenVINO's passes, which runs where OpenVINO is."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from passlens.core.advice import GIVE_PYTHON
from passlens.core.dialects.adapters import Adapters, HostedFile
from passlens.core.errors import UsageError
from passlens.core.process.interpreters import has_library, python_for

_PASS_CLASSES = re.compile(rb"\b(MatcherPass|ModelPass|GraphRewrite|passes)\b")


class OpenVinoAdapters(Adapters):
    def host(self, path: Path, source: bytes, python: Path | None) -> HostedFile | None:
        sources, imported = _with_helpers(path, source)
        if "openvino" not in imported or not any(map(_PASS_CLASSES.search, sources.values())):
            return None
        is_mixed = "passlens" in imported
        python = None if is_mixed else python_for("openvino", python)
        if not has_library(python, "openvino"):
            other = "" if is_mixed else f", or {GIVE_PYTHON}, naming a Python that has it"
            raise UsageError(f"{path.name} needs OpenVINO; install passlens[openvino]{other}")
        from passlens.core.dialects.openvino.adapters.passes import passes_of
        from passlens.core.dialects.openvino.adapters.remote import Remote

        return HostedFile(passes_of(Remote(path, source, python)), tuple(sources), is_mixed)


def _with_helpers(path: Path, source: bytes) -> tuple[dict[Path, bytes], set[str]]:
    """The file and the modules beside it that it imports, and all that these import."""
    sources, imported, queue = {path: source}, set[str](), [path]
    for file in queue:
        for name in _imports(sources[file]) - imported:
            imported.add(name)
            if (helper := path.with_name(f"{name}.py")).is_file() and helper not in sources:
                sources[helper] = helper.read_bytes()
                queue.append(helper)
    return sources, imported


def _imports(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running the file reports it
        return set()
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in names}
