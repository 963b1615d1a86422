import random

import pytest

from passlens import load
from passlens.core.limits import MAX_RULE_LENGTH
from passlens.core.rule_text import RuleTextError, parse
from tests.core.rule_text.models import ASSORTED, SOUND

WORDS = [
    "(",
    ")",
    "[",
    "]",
    ",",
    ",",
    "=",
    "=>",
    "->",
    "if",
    "and",
    "or",
    "not",
    "in",
    "as",
    "...",
    "_",
    "x",
    "y",
    "c",
    "0",
    "1",
    "-1",
    "2.5",
    "1e999",
    "99999999999999999999",
    '"a"',
    "'",
    '"',
    "\\",
    "#",
    ":",
    ".",
    "**",
    "*",
    "/",
    "//",
    "%",
    "+",
    "-",
    "==",
    "!=",
    "<",
    ">=",
    "Relu(",
    "Add(",
    "Conv(",
    "Cast(",
    "rank(",
    "shape(",
    "const(",
    "max(",
    "len(",
    "axis=",
    "to=",
    "float16",
    "none",
    "true",
    "inf",
    "é",
    "\x00",
    "�",
    "⇒",
    "٣",
]


def mistake(text):
    with pytest.raises(RuleTextError) as raised:
        parse(text)
    error = raised.value
    return text[error.start : error.end], str(error)


@pytest.mark.parametrize(
    "pasted",
    [
        "Mul(x, -1) -> Neg(x)",
        "Mul(x, \N{MINUS SIGN}1) ⇒ Neg(x)",
        "\ufeffMul(x,\N{NO-BREAK SPACE}-1) → Neg(x)",
        "# a comment\r\nMul(\n\tx,\n\t-1,\n)\n=> Neg(x,)  # another\n",
        "(Mul((x), -(1))) => Neg(x)",
    ],
)
def test_text_is_read_as_people_paste_it(pasted):
    assert str(parse(pasted)) == "Mul(x, -1) => Neg(x)"


def test_other_spellings_mean_the_same():
    assert parse("A(x, m=“a”, p=(1,), t=np.int8, b=True) if 0 < x ≤ 1 && x ≠ 2 => x") == parse(
        'A(x, m="a", p=[1], t=int8, b=true) => x if 0 < x and x <= 1 and x != 2'
    )
    assert parse("A(x) if x not in [1]") == parse("A(x) if not x in [1]")


@pytest.mark.parametrize(
    ("text", "underlined", "said"),
    [
        ("  ", "", "write a pattern"),
        ("Add(x, Relu(y) => x", "(", "never closed"),
        ("Relu(x))", ")", "closes nothing"),
        ("Relu(x) =>", "=>", "something must follow"),
        ("Relu(x) = x", "=", "write =>"),
        ("Add(x y)", "y", "a comma"),
        ("Relu(x) => x if rank(x) = 2", "=", "write =="),
        ("Relu(x) => x if x.rank == 2", "x.rank", "rank(x)"),
        ("Relu(x) => x; Abs(x) => x", ";", "one rule at a time"),
        ("Relu(x) => x => x", "=>", "one =>"),
        ('Pad(x, mode="edge)', '"', "never closed"),
        ("Add(..., x)", "...", "last inputs"),
        ("A(x, n=1, n=2)", "n", "twice"),
        ("Mul(x, 1e999)", "1e999", "64 bits"),
        ("Relu(x) => __import__('os').system('id')", ".", "rank(x)"),
    ],
)
def test_a_mistake_is_underlined_and_named(text, underlined, said):
    found, sentence = mistake(text)
    assert (found, said in sentence) == (underlined, True), sentence


@pytest.mark.parametrize(
    "text",
    [
        "A(" * 600,
        "(" * 1900,
        "[" * 1900,
        "-" * 1900,
        "not " * 400,
        "x" + "+x" * 900,
        "x" + "[0]" * 600,
    ],
    ids=lambda text: text[:4],
)
def test_deep_text_is_refused(text):
    assert "32 levels" in mistake(text)[1]


def test_long_text_is_refused():
    assert mistake(" " * MAX_RULE_LENGTH + "Relu(x)")[0] == "Relu(x)"


def assert_well_told(error, text):
    assert 0 <= error.start <= error.end <= len(text), text
    assert error.sentence.isprintable(), text


def mutated(rng):
    text = rng.choice(list(SOUND))
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        new = rng.choice(["", rng.choice(WORDS), f" {rng.choice(WORDS)} ", text[start : start + 9]])
        text = text[:start] + new + text[start + rng.randrange(4) :]
    return text


def scrambled(rng):
    return rng.choice(["", " "]).join(rng.choices(WORDS, k=rng.randrange(12)))


def formula(rng, depth=4):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["x", "1", "0.5", "[1, 2]", '"a\\n"', "inf", "A(x, n=x)", "A(x) as y"])
    left, right = formula(rng, depth - 1), formula(rng, depth - 1)
    sign = rng.choice(["+", "-", "*", "/", "//", "%", "**", "==", "<", "in", "and", "or"])
    return rng.choice(
        [f"{left} {sign} {right}", f"({left})", f"-{left}", f"not {left}", f"{left}[0]"]
    )


@pytest.mark.parametrize("make", [mutated, scrambled, formula])
def test_any_text_parses_and_prints_back_or_has_a_mistake_within_it(make):
    rng, parsed = random.Random(0), 0
    for _ in range(2000):
        text = make(rng)
        try:
            tree = parse(text)
        except RuleTextError as error:
            assert_well_told(error, text)
        else:
            parsed += 1
            assert parse(str(tree)) == tree, text
    assert parsed > 20


def test_no_mutated_rule_crashes_on_a_model():
    rng, debugger, tried = random.Random(1), load(ASSORTED), 0
    for _ in range(3000):
        text = mutated(rng)
        try:
            found = debugger.find(text, refused=True)
        except RuleTextError as error:
            assert_well_told(error, text)
        else:
            tried += bool(found)
            assert [each.reason for each in found if each.verdict == "error"] == [], text
    assert tried > 100
