import pytest

from passlens.core.blocks.families import Blocks, Place
from passlens.core.graph import Dialect, Node


def nodes_in(*scopes, ops=("MatMul", "Relu")):
    named = [(op, f"{scope}/{op}") for scope in scopes for op in ops]
    return [Node(at, op, Dialect.ONNX, name, order=at) for at, (op, name) in enumerate(named)]


def families(nodes):
    return {f.name: [block.number for block in f.blocks] for f in Blocks(nodes).families}


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("layers.{}", "layers"), ("layer_{}", "layer"), ("block{}", "block"), ("gpt/h/{}", "gpt.h")],
)
def test_blocks_are_in_the_order_of_their_numbers(spelling, name):
    assert families(nodes_in(*map(spelling.format, (11, 2, 1)))) == {name: [1, 2, 11]}


def test_an_encoder_and_a_decoder_are_two_families():
    scopes = [f"{half}/layers.{n}" for half in ("encoder", "decoder") for n in range(2)]
    assert families(nodes_in(*scopes)) == {"encoder.layers": [0, 1], "decoder.layers": [0, 1]}


@pytest.mark.parametrize("spelling", ["layer{}/{}", "layer{}.{}"])
def test_each_stage_is_a_family(spelling):
    blocks = [spelling.format(*each) for each in [(1, 0), (1, 1), (2, 0), (2, 1), (2, 2)]]
    nodes = nodes_in(*(f"{block}/conv{n}" for block in blocks for n in (1, 2)))
    assert families(nodes) == {"layer1": [0, 1], "layer2": [0, 1, 2]}


def test_numbered_parts_of_a_block_are_places_in_it():
    nodes = nodes_in(*(f"layers.{layer}/norm{n}" for layer in range(2) for n in (1, 2)))
    block, place = Blocks(nodes).locate(nodes[-1])
    assert (block.name, place) == ("layers.1", Place(("norm2",), "Relu"))


def test_a_pair_is_prominent_only_if_it_is_most_of_the_model():
    assert Blocks(nodes_in("block1", "block2", "head")).are_prominent
    assert not Blocks(nodes_in("block1", "block2", "a", "b", "c")).are_prominent
    assert Blocks(nodes_in("block1", "block2", "block3", "a", "b", "c", "d")).are_prominent


def test_numbers_alone_make_no_family():
    assert families(nodes_in("features.0", "features.1", ops=["Conv"])) == {}
    assert families([*nodes_in("part1"), *nodes_in("part2", ops=["Sin", "Cos"])]) == {}
    assert families(nodes_in("layers.0", "head")) == {}
    assert families(nodes_in("a" + "1" * 5000, "a" + "2" * 5000)) == {}
