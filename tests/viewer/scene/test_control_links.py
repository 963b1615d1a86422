from passlens.core.graph import CONTROL, Delta, Edge
from passlens.viewer.scene import Focus, Scene
from tests.viewer.scene.graphs import assert_draws, enact, wired


def test_a_crowd_of_control_edges_is_a_count_and_a_few_are_links():
    debugger, waiter = wired(10, []), 9
    scene = Scene(debugger)
    for source in range(waiter):
        enact(debugger, Delta(added_edges=(Edge(source, CONTROL, waiter, CONTROL),)))
        scene.show(Focus())
        assert_draws(scene.sheet, debugger.graph)
    box = scene.sheet.placed[waiter].box
    assert (box.links, box.lines) == ((), ("waits on 9 nodes",))
    debugger.undo()
    scene.show(Focus())
    assert_draws(scene.sheet, debugger.graph)
    assert len(scene.sheet.placed[waiter].box.links) == 8
