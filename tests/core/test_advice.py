"""Messages name a flag in a terminal, and on the page a control or a restart."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from passlens import load
from passlens.core import advice

ROOT = Path(__file__).parents[2]
FLAG = re.compile(r"(?<![\w(-])--[a-z]{2,}")
# The words for a terminal, and code that starts or reads other programs.
SPELLS_FLAGS = ("core/advice.py", "viewer/cli/", "core/record/probe/")
STYLE_VARIABLES = ("--blocks", "--canvas")
WEIGHT_AS_INPUT = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { [mul] y = Mul(x, w) }"""


def texts_shown(tree):
    """Every string but the docstrings, unless one describes a pass."""
    hidden = {
        id(statement.value)
        for node in ast.walk(tree)
        if not re.search(
            "rule|pass", ",".join(map(ast.unparse, getattr(node, "decorator_list", ())))
        )
        for statement in ast.iter_child_nodes(node)
        if isinstance(statement, ast.Expr)
    }
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and id(node) not in hidden
        ):
            yield node.lineno, node.value


def names_a_bare_flag(text):
    is_plain = re.search(r"[Rr]estart passlens|`passlens ", text)
    return bool(FLAG.search(text)) and not is_plain and not text.startswith(STYLE_VARIABLES)


def test_no_text_that_may_reach_the_page_names_a_flag_without_saying_to_restart():
    files = (file for folder in ("core", "viewer") for file in (ROOT / folder).rglob("*.py"))
    sources = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}
    found = [
        f"{name}:{line}"
        for name, source in sources.items()
        if FLAG.search(source) and not name.startswith(SPELLS_FLAGS)
        for line, text in texts_shown(ast.parse(source))
        if names_a_bare_flag(text)
    ]
    assert found == []


def test_each_advice_has_a_flag_for_the_terminal_and_none_for_the_page():
    listed = [each for each in vars(advice).values() if isinstance(each, advice.Advice)]
    for each in (*listed, advice.go_on_without("flatten")):
        assert names_a_bare_flag(each.terminal)
        assert not names_a_bare_flag(each.page)


def test_a_users_rule_answers_the_page_in_its_words_and_python_in_flags(tmp_path):
    (rules := tmp_path / "rules.py").write_text(
        "from passlens import const, op, rule, value\n"
        "@rule(op('Mul', value('x'), const(role='k')))\n"
        "def mine(m, edit): pass\n"
    )

    def reason():
        return load(WEIGHT_AS_INPUT, rules=rules).explain("mine", "mul").reason

    end = advice.serving_page()
    try:
        with ThreadPoolExecutor(1) as page:
            assert page.submit(reason).result().endswith(advice.FREEZE_WEIGHTS.page)
        assert reason().endswith(advice.FREEZE_WEIGHTS.terminal)
    finally:
        end()
