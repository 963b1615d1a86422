"""Makes what it can of a rule's text while that is still being typed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from passlens.core.rule_text import RuleTextError, parse

_QUOTE_OR_COMMENT = re.compile(r"""#[^\n]*|"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?""")
_AFTER_PATTERN = re.compile(r"=>|->|\bif\b|(?<=\))\s*[=-]\s*$")
_LAST_WORD = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*$")


def is_unfinished(error: RuleTextError) -> bool:
    """Whether the text only breaks off, so that typing on may mend it."""
    try:
        parse(error.text)
    except RuleTextError:
        marked = error.text[error.start : error.end]
        return marked in ("(", "[", '"', "'") or not error.text[error.end :].strip()
    return False


def patterns_so_far(text: str, ops: Collection[str]) -> Iterator[str]:
    """Patterns that the text may be on its way to, the closest first. Some may not be valid.

    `Div(x, Sq` gives `Div(x, Sqrt(...), ...)` if only one of `ops` starts so.
    """
    code = _QUOTE_OR_COMMENT.sub(lambda found: " " * len(found[0]), text)
    if after := _AFTER_PATTERN.search(code):
        text, code = text[: after.start()], code[: after.start()]
    if word := _LAST_WORD.search(code):
        fitting = [op for op in ops if op.startswith(word[0])]
        if word[0] in fitting or (len(fitting) == 1 and not _may_name_a_tensor(word[0])):
            op = word[0] if word[0] in fitting else fitting[0]
            yield _closed(f"{text[: word.start()]}{op}(", f"{code[: word.start()]}{op}(")
    yield _closed(text, code)
    breaks = [found.end() for found in re.finditer(r"[(,)]", code)]
    for end in reversed(breaks[-3:]):
        yield _closed(text[:end], code[:end])


def _may_name_a_tensor(word: str) -> bool:
    return word.islower() and "." not in word


def _closed(text: str, code: str) -> str:
    """Each open call takes any further inputs. `code` is the text with its quotes blanked out."""
    depth = code.count("(") - code.count(")")
    if depth <= 0:
        return text
    first = "...)" if code.rstrip().endswith(("(", ",")) else ", ...)"
    return text + first + ", ...)" * (depth - 1)
