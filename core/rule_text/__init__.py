"""Rules written as text, such as `Mul(x, 1) => x`. The text is data, and is never run as Python."""

from passlens.core.errors import RuleTextError
from passlens.core.rule_text.parser import parse
from passlens.core.rule_text.rule import TextRule, compile_rule
from passlens.core.rule_text.syntax import FUNCTIONS, RuleText

__all__ = ["FUNCTIONS", "RuleText", "RuleTextError", "TextRule", "compile_rule", "parse"]
