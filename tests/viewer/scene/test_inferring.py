from passlens.core.debugger import internals
from passlens.core.graph import Value
from passlens.viewer.scene import Scene
from tests.viewer.scene.graphs import bypass, chain, enact


def test_a_far_shape_is_inferred_a_node_at_a_time_and_only_once():
    scene = Scene(chain(50))
    assert len(list(scene.inferring([Value(30)]))) == 31
    assert len(list(scene.inferring([Value(10), Value(40), Value(999)]))) == 10


def test_the_graph_may_change_while_a_far_shape_is_inferred():
    debugger = chain(50)
    scene = Scene(debugger)
    inferring = scene.inferring([Value(40)])
    next(inferring)
    enact(debugger, bypass(debugger.graph, 20))
    list(inferring)
    assert internals(debugger).facts.lacking([40]) == []
    assert scene.labels([Value(40)]) == scene.labels([Value(0)]) != scene.labels([Value(999)])
