import pytest

from passlens.core.editing.unfinished import is_unfinished, patterns_so_far
from passlens.core.rule_text import RuleTextError, parse

OPS = ("Div", "Sqrt", "Slice", "Max", "MaxPool")


@pytest.mark.parametrize(
    ("text", "closest"),
    [
        ("Div", "Div(...)"),
        ("Max", "Max(...)"),
        ("Div(x,", "Div(x,...)"),
        ("Div(x, S", "Div(x, S, ...)"),
        ("Div(x, Sq", "Div(x, Sqrt(...), ...)"),
        ("Div(x, y) =", "Div(x, y)"),
        ("Div(x, y) => Mul(", "Div(x, y) "),
        ("Div(x, y) if ra", "Div(x, y) "),
        ('Div(x, mode="(if"', 'Div(x, mode="(if", ...)'),
    ],
)
def test_a_text_that_breaks_off_is_closed(text, closest):
    assert next(patterns_so_far(text, OPS)) == closest


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [("Div(x, Sq", True), ("Div(x) =>", True), ('A(b="c', True), ("Div(x y) => x", False)],
)
def test_breaking_off_is_told_from_a_mistake(text, unfinished):
    with pytest.raises(RuleTextError) as caught:
        parse(text)
    assert is_unfinished(caught.value) is unfinished
