"""A model, and a rule for it that can be written with the right constant or a wrong one."""

from pathlib import Path

from passlens.core.debugger import Debugger, load

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2] x) => (float[2] y) <float one = {1.0}> {
  [first] a = Tanh(x)
  [copy] b = Identity(a)
  [scale] c = Mul(b, one)
  [last] y = Tanh(c)
}"""

RULE = '''from passlens import const, op, rule, value


@rule(op("Mul", value("x"), const({factor}, role="factor"), role="mul"))
def times_one(m, edit):
    """Multiplying by one does nothing."""
    edit.replace_uses(m.mul.output, m.x)
'''


def with_rule(folder: Path, factor: float, **options) -> tuple[Debugger, Path]:
    model, rules = folder / "m.onnxtxt", folder / "mine.py"
    model.write_text(MODEL)
    rules.write_text(RULE.format(factor=factor))
    return load(model, rules=rules, **options), rules
