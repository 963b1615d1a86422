"""One node on its way to a newer opset."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from passlens.core.graph import Fact
from passlens.core.rewrite import require


@dataclass
class Revision:
    """`node` is changed in place. The nodes that it comes to need go `before` and `after` it.

    `fact` and `is_read` answer by tensor name. `fresh` invents a name.
    """

    node: onnx.NodeProto
    target: int
    fact: Callable[[str], Fact]
    is_read: Callable[[str], bool]
    fresh: Callable[[str], str]
    before: list[onnx.NodeProto] = field(default_factory=list)
    after: list[onnx.NodeProto] = field(default_factory=list)

    @property
    def nodes(self) -> list[onnx.NodeProto]:
        return [*self.before, self.node, *self.after]

    def input(self, port: int) -> str:
        return self.node.input[port] if port < len(self.node.input) else ""

    def set_input(self, port: int, name: str) -> None:
        self.node.input.extend([""] * (port + 1 - len(self.node.input)))
        self.node.input[port] = name

    def get(self, name: str, default: Any = None) -> Any:
        for attribute in self.node.attribute:
            if attribute.name == name:
                require(
                    not attribute.ref_attr_name,
                    f"its {name} depends on the call; save with inline-functions first",
                )
                return helper.get_attribute_value(attribute)
        return default

    def pop(self, name: str, default: Any = None) -> Any:
        value = self.get(name, default)
        for at in reversed(range(len(self.node.attribute))):
            if self.node.attribute[at].name == name:
                del self.node.attribute[at]
        return value

    def set(self, **attrs: Any) -> None:
        for name, value in attrs.items():
            self.pop(name)
            self.node.attribute.append(helper.make_attribute(name, value))

    def add(self, op: str, *inputs: str, **attrs: Any) -> str:
        """Put a node before this one, and return its result."""
        result = self.fresh(op)
        self.before.append(helper.make_node(op, inputs, [result], **attrs))
        return result

    def append(self, op: str, *inputs: str, **attrs: Any) -> None:
        """Pass the result through one more node, as its first input."""
        result, self.node.output[0] = self.node.output[0], self.fresh(self.node.op_type)
        self.after.insert(
            0, helper.make_node(op, [self.node.output[0], *inputs], [result], **attrs)
        )

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> str:
        with np.errstate(over="ignore"):  # a bound beyond float16 is rightly infinite
            return self.add("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def like_input(self, number: float) -> str:
        """A scalar of the first input's type."""
        if (dtype := self.fact(self.input(0)).dtype) is not None:
            return self.constant(number, dtype)
        require(self.target >= 15, "its input's type is not known; opset 15 or later would do")
        return self.add("CastLike", self.constant(number, np.float32), self.input(0))
