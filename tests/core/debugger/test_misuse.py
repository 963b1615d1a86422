import pytest

from passlens import PasslensError, graph_pass, load

RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"


@graph_pass()
def blockless(graph):
    for node in graph.walk("Relu"):
        graph.edit(node).replace(node, "Abs", node.input())


def test_an_edit_outside_a_with_block_says_how_to_write_it():
    assert "with graph.edit(node) as edit:" in load(RELU, rules=[blockless]).step().reason


@pytest.mark.parametrize("method", ["matches", "run", "near_misses", "run_up_to"])
def test_a_pass_in_place_of_its_name_is_told_the_name(method):
    with pytest.raises(PasslensError, match='by its name, "blockless"'):
        getattr(load(RELU, rules=[blockless]), method)(blockless)
