"""Which parts of the changed model are quantised, and which compute in float."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from functools import cached_property

from passlens.core.accuracy.pairing import Counterpart, Pair, Pairing
from passlens.core.dialects import definition_of
from passlens.core.dialects.quantisation import Conversion
from passlens.core.graph import DType, Kind, Value
from passlens.core.inference.facts import Facts
from passlens.core.verify.compare import is_float


class Precision:
    """Counterparts go by their leads. `restored` are the nodes that cures have added.

    An op between dequantisers and a quantiser counts as quantised, since a runtime fuses them.
    Only the history tells that from an op that was kept in float there.
    """

    def __init__(self, pairing: Pairing, restored: Container[int] = ()) -> None:
        self.pairing = pairing
        self._quantisation = definition_of(pairing.after.info.format).quantisation
        self._facts = Facts(pairing.before), Facts(pairing.after)
        self.kept = frozenset(each.lead for each in pairing.counterparts if each.head in restored)
        self.forms: defaultdict[Value, list[Pair]] = defaultdict(list)
        """For a tensor of the original, the first that stands for it, and then its conversions."""
        for pair in pairing.tensors.values():
            self.forms[pair.before].append(pair)
        self.readers: defaultdict[Value, list[Counterpart]] = defaultdict(list)
        for each in pairing.counterparts:
            for value in dict.fromkeys(pair.before for pair in each.inputs):
                self.readers[value].append(each)

    @cached_property
    def quantised(self) -> frozenset[int]:
        others = (each for each in self.pairing.counterparts if each.lead not in self.kept)
        return frozenset(each.lead for each in others if self._is_quantised(each))

    def dtypes(self, pair: Pair) -> tuple[DType | None, DType | None]:
        return self._facts[0](pair.before).dtype, self._facts[1](pair.after).dtype

    def is_plain(self, pair: Pair) -> bool:
        """Whether the tensor holds real numbers in the original's type."""
        ours, theirs = self.dtypes(pair)
        return not pair.is_stored and (ours is None or theirs is None or ours == theirs)

    def is_conversion(self, node: int) -> bool:
        pair = self.pairing.tensors.get(Value(node))
        return pair is not None and pair != self.forms[pair.before][0]

    def results(self, counterpart: Counterpart) -> list[Pair]:
        """Its results, before any conversion."""
        values = dict.fromkeys(pair.before for pair in counterpart.results)
        return [self.forms[value][0] for value in values]

    def rounding_for(self, counterpart: Counterpart) -> list[Counterpart]:
        """The quantised ops that would still need its results rounded if it were kept."""
        readers = (
            reader
            for result in self.results(counterpart)
            for reader in self.readers[result.before]
            if reader.lead in self.quantised
            and any(p.before == result.before and self._is_rounded(p) for p in reader.inputs)
        )
        return list({reader.lead: reader for reader in readers}.values())

    def can_keep(self, counterpart: Counterpart) -> bool:
        """Whether it is quantised, or at least converts something."""
        converts = any(map(self.is_conversion, counterpart.nodes))
        return counterpart.lead in self.quantised or (
            converts and counterpart.lead not in self.kept
        )

    def count(self, leads: frozenset[int]) -> int:
        """How many ops of the original these counterparts stand for."""
        return sum(len(self.pairing.of_op[lead].ops) for lead in leads)

    def _is_rounded(self, pair: Pair) -> bool:
        return pair.encoding is not None or not self.is_plain(pair)

    def _is_quantised(self, each: Counterpart) -> bool:
        before, after = self.pairing.before, self.pairing.after
        if len(each.ops) > 1 or after[each.head].full_op != before[each.lead].full_op:
            return True
        own = (after[node] for node in each.nodes if not self.is_conversion(node))
        ours = before[each.lead], *map(before.__getitem__, before.predecessors(each.lead))
        usual = {node.full_op for node in ours if node.kind is Kind.OP}
        if any(self._quantisation.conversion(n) and n.full_op not in usual for n in own):
            return True
        tensors = self.pairing.tensors
        inputs = [tensors[v] for v in after.inputs(each.head) if v and v in tensors]
        if not all(map(self.is_plain, (*inputs, *self.results(each)))):
            return True
        floats = [p for p in inputs if (dtype := self.dtypes(p)[0]) is None or is_float(dtype)]
        return (
            not self._has_integer_ops
            and bool(floats and each.results)
            and all(pair.encoding for pair in (*floats, *each.results))
        )

    @cached_property
    def _has_integer_ops(self) -> bool:
        """In such a model, an op between conversions is one that has no integer form."""
        after, conversion = self.pairing.after, self._quantisation.conversion
        return any(
            pair.is_stored and conversion(after[pair.after.node]) is not Conversion.QUANTISE
            for pair in self.pairing.tensors.values()
        )
