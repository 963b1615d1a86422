"""Describes each value of a saved program, as torch needs: its type, sizes and strides."""

from __future__ import annotations

import json
import re
from itertools import count
from typing import Any

from passlens.core.dialects.formats import FactLookup
from passlens.core.dialects.torch.files.expressions import SYMBOL, parse, solve
from passlens.core.dialects.torch.files.records import ProgramRecord, ranges_of
from passlens.core.dialects.torch.files.values import CODES, STRIDED, Types, described
from passlens.core.errors import ModelError
from passlens.core.graph import NOTHING_KNOWN, UNKNOWN, Dim, Edge, Fact, Graph, Kind, Node, Value
from passlens.core.graph.dims import symbol
from passlens.core.graph.ends import model_inputs

CPU = {"type": "cpu", "index": None}
_USUAL_SIZE = 2


def tensor_description(dtype: int, sizes: list[Any], strides: list[Any], device: Any) -> Any:
    return {
        "dtype": dtype,
        "sizes": sizes,
        "requires_grad": False,
        "device": device,
        "strides": strides,
        "storage_offset": {"as_int": 0},
        "layout": STRIDED,
    }


class Describer:
    """Keeps the file's own description while it is true, and otherwise spells what is inferred."""

    def __init__(self, graph: Graph, record: ProgramRecord, facts: FactLookup) -> None:
        self.ranges = ranges_of(record.program)
        self._graph, self._facts = graph, facts
        self._types, self._examples = Types(dict(self.ranges)), dict(record.examples)
        self._originals: dict[Value, tuple[str, Any, Fact]] = {}
        self._device: Any = None
        for node in graph.in_order(graph.ids):
            for port, output in enumerate(node.outputs):
                kind, description = described(output)
                if kind:
                    fact = self._types.fact(kind, description)
                    self._originals[Value(node.id, port)] = kind, description, fact
                if kind == "tensor":
                    self._device = self._device or description.get("device")
        self._texts = dict(self._types.atoms)
        self._fixed = self._fixed_sizes()
        stated = (o.stated for node in graph for o in node.outputs if o.stated)
        spelled = " ".join([*self.ranges, *self._texts.values(), *map(str, stated)])
        self._numbers = count(
            max(map(int, re.findall(r"\b(?:s|u|zuf)(\d{1,6})\b", spelled)), default=-1) + 1
        )

    def kind(self, value: Value) -> str:
        """Empty if the file did not have the value."""
        return self._originals.get(value, ("",))[0]

    def original(self, value: Value) -> Any:
        return self._originals.get(value, ("", None))[1]

    def describe(self, value: Value, kind: str) -> Any:
        node = self._graph[value.node]
        stated, inferred = node.outputs[value.port].stated, self._facts(value)
        was, description, fact = self._originals.get(value, ("", None, NOTHING_KNOWN))
        if was == kind and stated == fact and not fact.contradicts(inferred):
            return self._with_fixed(description) if self._fixed else description
        if stated and not stated.contradicts(inferred):
            inferred = _completed(inferred, stated)
        if kind == "tensor":
            return self._tensor(node, inferred)
        if kind == "int":
            return self._size((inferred.elements or (UNKNOWN,))[0], node, signed=True)
        if kind in ("float", "bool") and inferred.const is not None:
            return {f"as_{kind}": inferred.const.item()}
        if kind == "float":
            return {"as_expr": {"expr_str": f"Symbol('zuf{next(self._numbers)}', real=True)"}}
        if kind == "bool" and any(self._is_assert(edge) for edge in self._graph.readers(value)):
            return {"as_bool": True}
        if kind == "bool":
            unknown = self._symbol(f"u{next(self._numbers)}")
            return {"as_expr": {"expr_str": f"Equality({unknown}, Integer(1))"}}
        raise ModelError(f"the class of the object {node.label} is not known")

    def _is_assert(self, edge: Edge) -> bool:
        return self._graph[edge.target].op == "_assert_scalar"

    def _tensor(self, node: Node, fact: Fact) -> Any:
        if fact.dtype is None or fact.shape is None:
            advice = "give its op a shape function" if node.kind is Kind.OP else "export the model"
            raise ModelError(
                f"a .pt2 states the type and rank of every tensor, and those of {node.label} are "
                f"not known; {advice}"
            )
        if fact.dtype not in CODES:
            raise ModelError(f"{node.label} is {fact.dtype}, which torch does not have")
        sizes = [self._size(size, node) for size in fact.shape]
        strides = [self._product(sizes[axis + 1 :]) for axis in range(len(sizes))]
        return tensor_description(CODES[fact.dtype], sizes, strides, self._device or CPU)

    def _size(self, size: Dim, node: Node, *, signed: bool = False) -> Any:
        if isinstance(size, int):
            return {"as_int": size}
        if (text := self._text(size)) is None:
            is_input = node.kind is Kind.INPUT and node.scope is None
            text = self._symbol(f"{'s' if is_input else 'u'}{next(self._numbers)}", signed=signed)
            if size != UNKNOWN:
                self._texts[size] = text
        return self._spelled(text)

    def _text(self, size: Dim) -> str | None:
        if isinstance(size, int) or size == UNKNOWN or size in self._texts:
            return self._texts.get(size)
        terms = []
        for factors, weight in size.terms:
            for name in factors:
                if symbol(name) not in self._texts and re.fullmatch(r"[su]\d{1,6}", name):
                    self._texts[symbol(name)] = self._symbol(name)
            if any(symbol(name) not in self._texts for name in factors):
                return None
            texts = [f"Integer({weight})", *(self._texts[symbol(name)] for name in factors)]
            terms.append(f"Mul({', '.join(texts)})")
        return self._texts.get(size) or f"Add({', '.join(terms)})"

    def _symbol(self, name: str, *, signed: bool = False) -> str:
        """To torch, `s0` is a size of an input, and `u0` depends on the data."""
        self.ranges.setdefault(name, (None if signed else 0, None))
        if name.startswith("u"):
            return f"Symbol('{name}', integer=True)"
        self._examples.setdefault(name, _USUAL_SIZE)
        return f"Symbol('{name}', positive=True, integer=True)"

    def _product(self, sizes: list[Any]) -> Any:
        texts = (f"Integer({s['as_int']})" if "as_int" in s else _expression(s) for s in sizes)
        return self._spelled(f"Mul({', '.join(['Integer(1)', *texts])})")

    def _spelled(self, text: str) -> Any:
        fixed = self._fixed
        if isinstance(size := parse(text, lambda name: fixed.get(name, symbol(name))), int):
            return {"as_int": size}
        text = SYMBOL.sub(lambda s: f"Integer({fixed[s[1]]})" if s[1] in fixed else s[0], text)
        example = parse(text, lambda name: self._examples.get(name, UNKNOWN))
        hint = {"as_int": example} if isinstance(example, int) else None
        return {"as_expr": {"expr_str": text, "hint": hint}}

    def _with_fixed(self, description: Any) -> Any:
        def revised(part: dict[str, Any]) -> Any:
            text = _expression(part) if "as_expr" in part else ""
            return self._spelled(text) if self._fixed.keys() & SYMBOL.findall(text) else part

        return json.loads(json.dumps(description), object_hook=revised)

    def _fixed_sizes(self) -> dict[str, int]:
        """The symbols that have become numbers, since an input was given a shape."""
        fixed: dict[str, int] = {}
        for node in model_inputs(self._graph):
            before = self._originals.get(Value(node.id), ("", None, NOTHING_KNOWN))[2].shape
            now = (node.outputs[0].stated or NOTHING_KNOWN).shape
            for was, size in zip(before or (), now or (), strict=False):
                if isinstance(size, int) and (solved := solve(was, size)):
                    name, number = solved
                    if fixed.setdefault(name, number) != number:
                        raise ModelError(f"the inputs make {name} both {fixed[name]} and {number}")
        return fixed


def _expression(size: Any) -> str:
    return str(size["as_expr"]["expr_str"])


def _completed(inferred: Fact, stated: Fact) -> Fact:
    """What a recording or a file states fills the gaps in what is inferred."""
    shape = stated.shape if inferred.shape is None else inferred.shape
    if shape is not None and stated.shape is not None:
        pairs = zip(shape, stated.shape, strict=True)
        shape = type(shape)(a if isinstance(a, int) or b == UNKNOWN else b for a, b in pairs)
    dtype = stated.dtype if inferred.dtype is None else inferred.dtype
    return Fact(dtype, shape, inferred.data, stated.symbolic or inferred.symbolic)
