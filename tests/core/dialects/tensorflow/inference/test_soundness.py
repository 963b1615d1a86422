"""Whatever is hidden from inference, what it claims agrees with the kernels' results."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from passlens.core.dialects.tensorflow.kernels import KERNELS
from passlens.core.graph import UNKNOWN, Fact, Shape
from passlens.core.graph.dims import anonymous, symbol
from tests.core.dialects.tensorflow.inference.calls import INT32, INT64, node_of, outputs
from tests.core.dialects.tensorflow.inference.examples import Dice, examples


class Disguise:
    """Puts symbols in place of numbers, and remembers what each stands for."""

    def __init__(self, dice):
        self.dice = dice
        self.numbers = {}

    def number(self, value, signed=False):
        if self.dice.flag():
            return value
        hidden = anonymous(str(value), signed=True) if signed else symbol(f"n{value}")
        self.numbers[hidden.terms[0][0][0]] = value
        return hidden

    def array(self, array):
        way = self.dice.pick("value", "value", "elements", "shape", "sizes", "sizes", "type")
        if way == "elements" and array.dtype in (INT32, INT64) and array.size:
            items = [
                self.number(item, item < 0 or self.dice.flag()) for item in array.flat[:].tolist()
            ]
            return Fact.of_elements(array.dtype, array.shape, items)
        if way == "value":
            return Fact.constant(array)
        shape = array.shape if way == "shape" else map(self.number, array.shape)
        return Fact.of(array.dtype, None if way == "type" else shape)

    def check(self, claims, truths, context):
        for claim, truth in zip(claims, truths, strict=True):
            if isinstance(claim, int):
                assert claim == truth, context
            elif claim != UNKNOWN and self._names(claim) <= self.numbers.keys():
                terms = (w * math.prod(map(self.numbers.get, names)) for names, w in claim.terms)
                assert sum(terms) == truth, context
            elif claim != UNKNOWN:
                # A derived size cannot be evaluated, but it must always stand for one number.
                assert self.numbers.setdefault(claim, truth) == truth, context

    @staticmethod
    def _names(claim):
        return {name for names, _ in claim.terms for name in names}


def check_claims(example, results, disguise):
    inputs = [disguise.array(array) for array in example.inputs]
    for fact, result in zip(outputs(example.op, *inputs, **example.attrs), results, strict=False):
        context = example.op, example.attrs, inputs, Shape(result.shape)
        assert fact.dtype == result.dtype, context
        if fact.shape is not None:
            disguise.check(fact.shape, result.shape, context)
        if fact.elements is not None:
            disguise.check(fact.elements, result.reshape(-1).tolist(), context)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(seed=st.integers(0, 2**31), batch=st.integers(1, 4))
def test_inferred_shapes_and_elements_agree_with_the_kernels(seed, batch):
    disguise = Disguise(Dice(seed))
    for example in examples(seed, batch):
        if example.op in KERNELS:
            results = KERNELS[example.op](node_of(example.op, example.attrs), example.inputs)
            check_claims(example, results, disguise)
