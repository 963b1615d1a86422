import ast
import random
import runpy
import shutil
import subprocess

import pytest

import passlens
from passlens.core.rewrite.passes import Pass
from passlens.core.rule_text import RuleTextError
from tests.core.rule_text.models import ASSORTED, SOUND
from tests.onnx_models import debugger_from_text

VALUES = "c c c rank(x) shape(x) shape(x)[-1] len(shape(x)) readers(x) 0 1 2 0.5 [2,4] [1,2,0,4]"


def value(rng, depth):
    if depth == 0:
        return rng.choice(VALUES.split())
    left, right = value(rng, depth - 1), value(rng, rng.randrange(depth))
    sign = rng.choice(["+", "-", "*", "/", "//", "%"])
    forms = [f"{left} {sign} {right}", f"({left}) {sign} {right}", f"-({left}) ** 2"]
    return rng.choice([*forms, f"abs({left})", f"max({left})", f"min({left}, {right})"])


def condition(rng, depth):
    if depth == 0:
        test = (
            f"{value(rng, rng.randrange(2))} {rng.choice(['==', '!=', '<', '>='])} {value(rng, 0)}"
        )
        return rng.choice([test, test, "const(c)", "type(x) != int8", f"{value(rng, 0)} in [2, 4]"])
    left, right = condition(rng, depth - 1), condition(rng, depth - 1)
    return rng.choice([f"{left} and {right}", f"({left} or {right})", f"not ({left})"])


def as_python(debugger, text, folder):
    path = folder / "rule.py"
    path.write_text(debugger.rewrite_as_python(text), encoding="utf-8")
    (rule,) = [each for each in runpy.run_path(str(path)).values() if isinstance(each, Pass)]
    return rule


def assert_both_do_the_same(make, text, folder):
    """`make` opens the model with the given passes. Returns how many matches there are."""
    debugger = make([])
    rule = as_python(debugger, text, folder)
    assert rule.name == debugger.add_rewrite(text)
    ours, theirs = (
        [(each.names, each.delta) for each in side.matches(rule.name)]
        for side in (debugger, make([rule]))
    )
    assert ours == theirs, text
    return len(ours)


def assorted(rules):
    return debugger_from_text(ASSORTED, own=rules, passes=[])


def test_each_sound_rule_does_the_same_in_python(tmp_path):
    for text, count in SOUND.items():
        assert assert_both_do_the_same(assorted, text, tmp_path) == count


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_rules_do_the_same_in_python(tmp_path):
    rng, matches = random.Random(0), 0
    for _ in range(40):
        pattern = rng.choice(["Mul(x, c)", "Div(x, c)", "Conv(x, c, ...)", "Softmax(x, axis=c)"])
        text = f"{pattern} => Sub(x, {value(rng, 2)}) if {condition(rng, rng.randrange(3))}"
        try:
            matches += assert_both_do_the_same(assorted, text, tmp_path)
        except RuleTextError:
            continue
    assert matches > 5


def test_the_python_imports_only_public_names_and_passes_ruff(tmp_path):
    debugger = assorted([])
    for at, text in enumerate(SOUND):
        source = debugger.rewrite_as_python(text)
        (tmp_path / f"rule_{at}.py").write_text(source, encoding="utf-8")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and node.module != "typing":
                assert node.module == "passlens"
                assert {each.name for each in node.names} <= set(passlens.__all__)
    if ruff := shutil.which("ruff"):
        rules = "B,C4,E4,E7,E9,F,N,PIE,RET,SIM,UP,W"
        subprocess.run([ruff, "check", "--isolated", "--select", rules, tmp_path], check=True)


def test_odd_text_stays_in_literals(tmp_path):
    odd = r'"\"\"\"\nraise SystemExit # \\"'
    text = f'Sqrt(x) => "my.a\\")\\nraise SystemExit #"(x, note={odd}, class=1)'
    assert assert_both_do_the_same(assorted, text, tmp_path) == 1
