from passlens import model_pass, op, rule
from passlens.core.debugger import fork, internals, load
from passlens.viewer.examples import TOUR


def test_a_fork_starts_where_the_original_is_and_then_goes_its_own_way():
    original = load(TOUR)
    original.skip(internals(original).scheduler.upcoming())
    original.step()
    original.note(2, "shared so far")
    report, twin = original.report(), fork(original)
    assert (twin.report(), twin.notes) == (report, {2: "shared so far"})
    twin.note(2, "the twin's")
    twin.breakpoints.passes.add("squeeze")
    twin.reset()
    twin.run()
    assert (original.report(), original.notes) == (report, {2: "shared so far"})
    assert original.breakpoints.passes == set()
    assert internals(original).history.settled[original.steps[0].pass_name] == {
        original.steps[0].anchor
    }


def test_a_tool_is_given_corrected_shapes_in_a_fork_too():
    seen = []

    @model_pass()
    def look(model):
        seen.append(model.graph.output[0].type.tensor_type.shape.dim[0].dim_value)
        return model

    @rule(op("Relu"))
    def double(m, edit):
        edit.replace(m.root, "Concat", m.root.input(), m.root.input(), axis=0)

    original = load("g (float[2] x) => (float[2] y) { y = Relu(x) }", rules=[look, double])
    original.apply(internals(original).scheduler.upcoming("double"))
    fork(original).matches("look")
    assert seen == [4]
