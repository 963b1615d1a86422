"""Rules such as users write, for `rule_files`."""

import numpy as np

from passlens import Edit, Match, const, op, require, rule, value


@rule(op("Relu", value("x")))
def leak(m: Match, edit: Edit) -> None:
    edit.replace(m.root, "LeakyRelu", m.x, alpha=0.0)


@rule(op("MatMul", value("x"), const(role="w")))
def drop_zero_weights(m: Match, edit: Edit) -> None:
    require(m.x.shape is not None and not np.any(m.w.const), "the weights are not all zero")


@rule(op("Add", value("x"), value("y")))
def add_as_sum(m: Match, edit: Edit) -> None:
    require(m.x.dtype == np.float32, "Sum takes only floats")
    edit.replace(m.root, "Sum", m.x, m.y)
