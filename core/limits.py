"""How large and how deep a model may be: far above real use. See docs/reference/limits.md."""

import re
from pathlib import Path

import numpy as np

from passlens.core.errors import ModelError

MAX_FILE_BYTES = 2**31 - 1  # protobuf's own limit; external weights do not count
MAX_TEXT_BYTES = 512 << 20
MAX_NODES = 2_000_000
MAX_TENSORS = 4_000_000
MAX_BODY_DEPTH = 30  # protobuf reads 100 messages deep, and a body takes three
MAX_ITERATIONS = 100_000  # of a loop that passlens runs itself
MAX_NESTING = 100
MAX_RANK = 64  # numpy's own limit
MAX_EXPANDED_BYTES = 64 << 20
MAX_ZIP_FILES = 10_000
ZIP_FREE_BYTES = 64 << 20  # a zip may unpack to this, plus ZIP_GROWTH times its own size
ZIP_GROWTH = 4

# Rules as text may come from a visitor or a trace.
MAX_RULES = 20
MAX_RULE_LENGTH = 2000
MAX_RULE_NESTING = 32
MAX_RULE_OPS = 32  # in the pattern, and again in the replacement
MAX_RULE_INPUTS = 256  # in a whole pattern, since the matcher recurses at each
MAX_RULE_OUTPUTS = 64
MAX_RULE_SWAPS = 8  # commutative ops in a pattern; each doubles the ways to try at a node
MAX_RULE_ELEMENTS = 4096  # of a computed constant that is larger than those it comes from
MAX_RULE_COPIES = 16  # one match may compute this many times its largest constant
MAX_RULE_RESULT = 1 << 26  # elements that a new op may give, if that is more than it reads
MAX_RULE_SECONDS = 2.0  # of slow matching, beyond what the size of the model calls for
MAX_RULE_STEPS = 100  # in one run at one place, not counting those that shrink the graph
MAX_RULE_MODEL_OPS = 20_000  # or the growth below of the original, however many runs it takes
MAX_RULE_GROWTH = 16  # one run may add this many times the model's nodes, or half for weights

# The closing quote is optional, or else a file of unclosed strings would take quadratic time.
_STRING_OR_COMMENT = re.compile(rb"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|#[^\n]*""")
_OPENING, _CLOSING = b"([{<", b")]}>"
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _OPENING + _CLOSING)


def require_within(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ModelError(f"{source} has more than {limit:,} {what}, the most that passlens reads")


def require_small_file(path: Path, *, text: bool) -> None:
    limit, what = (MAX_TEXT_BYTES, "bytes of text") if text else (MAX_FILE_BYTES, "bytes")
    require_within(path, path.stat().st_size, limit, what)


def require_shallow_text(source: object, text: str) -> None:
    """The text parsers recurse at each bracket."""
    code = _STRING_OR_COMMENT.sub(b"", text.encode(errors="replace")).replace(b"=>", b"")
    brackets = np.frombuffer(code.translate(None, _OTHER_BYTES), np.uint8)
    steps = np.where(np.isin(brackets, list(_OPENING)), np.int8(1), np.int8(-1))
    deepest = int(steps.cumsum(dtype=np.int32).max(initial=0))
    require_within(source, deepest, MAX_NESTING, "levels of nested brackets")
