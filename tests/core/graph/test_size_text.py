from passlens.core.dialects.onnx.inference.reshape import reshaped
from passlens.core.graph import Fact, Shape
from passlens.core.graph.dims import broadcast, derived, name_of, symbol
from passlens.core.graph.size_text import as_stated

BATCH, SEQ = symbol("batch"), symbol("seq")


def merged_heads():
    return reshaped(Shape([BATCH, 9, SEQ, 64]), [-1, SEQ, 64], allow_zero=False)


def test_a_size_reads_as_it_is_when_nothing_is_empty_but_equals_only_itself():
    rows, length, _ = merged_heads()
    (widest,) = broadcast((derived("nonzero", BATCH, rows),), (BATCH,))
    assert [str(size) for size in (rows, length, widest)] == ["≈9*batch", "≈seq", "≈batch"]
    assert length != SEQ
    assert name_of(rows) == "((9*batch*seq)//nonzero(seq,9))"
    assert name_of(length) == "nonzero(seq,9)"


def test_parting_the_heads_again_proves_the_batch():
    rows, length, width = merged_heads()
    source = Shape([rows, width, length])
    assert reshaped(source, [BATCH, 9, 64, SEQ], allow_zero=False) == [BATCH, 9, 64, SEQ]
    assert reshaped(source, [BATCH, SEQ, 9, 64], allow_zero=False)[1] != SEQ


def test_a_long_formula_goes_by_the_files_name_or_an_alias():
    long, other = (derived("slice", SEQ, start, 2**63 - 1, BATCH * SEQ) for start in (1000, 1001))
    assert str(long).startswith("size#")
    assert str(long) != str(other)
    stated = Fact.of(None, [symbol("kept"), symbol("n")])
    assert str(as_stated(Fact.of(None, [long, SEQ]), stated).shape) == "[≈kept,seq]"


def test_a_models_own_odd_name_is_left_alone():
    assert str(symbol("nonzero(")) == "nonzero("
