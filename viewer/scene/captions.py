"""The short texts that stand for constants and shapes."""

import re
from collections.abc import Iterable

from passlens.core.dialects import definition_of
from passlens.core.errors import ModelError
from passlens.core.graph import Dim, Fact, Node, Tensor

_MAX_SPELLED_ELEMENTS = 6
_MAX_VALUE_CHARACTERS = 20
_ENDLESS = 2**63 - 1  # how exporters write "to the end" in a slice
_MAX_SHAPE_CHARACTERS = 18


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def shorten_name(name: str, length: int) -> str:
    """Like `shorten`, but it keeps the end, which is where scoped names differ."""
    return shorten(name[::-1], length)[::-1]


def constant_row(reader: Node, port: int, constant: Node) -> str:
    """How a constant reads inside its reader's box: its port, then its value or shape."""
    if port < 0:
        return f"after {shorten_name(constant.label, 16)}"
    names, text = definition_of(reader.dialect).captions.port_names(reader), constant_text(constant)
    if port < len(names):
        return f"{names[port]} {text}"
    return f"port {port}: {text}" if port else text


def attribute_rows(node: Node) -> list[str]:
    return definition_of(node.dialect).captions.attribute_rows(node)


def constant_text(constant: Node) -> str:
    """A small constant's value, or else its shape."""
    data = constant.data
    if data is None:
        return "?"
    value = _spell(data)
    if value and len(value) <= _MAX_VALUE_CHARACTERS:
        return value
    # Bare, the size of a vector would read as a scalar's value.
    sizes = "×".join(map(str, data.shape))
    return sizes if len(data.shape) > 1 else f"⟨{sizes or 'scalar'}⟩"


def shape_text(fact: Fact) -> str:
    """An edge's label. Long symbols and formulas give way, so that the numbers stay."""
    if fact.shape is None:
        return ""
    return "×".join(_brief(fact.shape)) or "scalar"


def value_text(fact: Fact) -> str:
    """A small tensor's elements, whether numbers or symbols. Empty if they are not known."""
    if fact.data is not None:
        return _spell(fact.data)
    if fact.symbolic is None or fact.rank not in (0, 1):
        return ""
    text = ",".join(_brief(fact.symbolic))
    return f"[{text}]" if fact.rank else text


def _brief(dims: Iterable[Dim]) -> list[str]:
    sizes = [_spell_element(size) for size in dims]
    if len("×".join(sizes)) <= _MAX_SHAPE_CHARACTERS:
        return sizes
    brief = (re.sub(r"[^\W\d]\w*", _abbreviate, size) for size in sizes)
    return [size if len(size) <= 8 or size.isdigit() else "…" for size in brief]


def _abbreviate(symbol: re.Match[str]) -> str:
    """`batch_size` becomes `batch`, `sequence_length` `seq`, and `unk__12` `unk12`."""
    stem = symbol[0].rstrip("0123456789")
    word = stem.strip("_").partition("_")[0]
    return (word if len(word) <= 5 else word[:3]) + symbol[0][len(stem) :]


def _spell(data: Tensor) -> str:
    is_table = len(data.shape) > 1 and data.size != 1
    if not data.readable or data.size > _MAX_SPELLED_ELEMENTS or is_table:
        return ""
    try:
        items = data.array.reshape(-1).tolist()
    except ModelError:  # damaged data must not stop users looking at the model
        return ""
    text = ",".join(map(_spell_element, items))
    return f"[{text}]" if data.shape else text


def _spell_element(item: object) -> str:
    if isinstance(item, int) and abs(item) >= _ENDLESS:
        return "max" if item > 0 else "min"
    return f"{item:.4g}" if isinstance(item, float) else str(item)
