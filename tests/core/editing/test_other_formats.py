import pytest

from passlens import Kind, PasslensError, load
from passlens.core.debugger import internals
from passlens.core.graph.ends import model_ends, model_inputs, model_outputs
from passlens.viewer.examples import TOUR

MODELS = {"tensorflow": TOUR, "openvino": TOUR.with_name("resize.xml")}


@pytest.fixture(params=MODELS)
def debugger(request):
    return load(MODELS[request.param])


def reopened(debugger, folder):
    path = folder / f"edited{internals(debugger).path.suffix}"
    debugger.save(path)
    again = load(path)
    assert (again.faults(), again.edit.problems()) == ([], {})
    return again


def transpose_of(debugger):
    return debugger.graph.in_order(debugger.graph.with_op("Transpose"))[0]


def test_a_cut_with_new_names_and_sizes_is_saved(debugger, tmp_path):
    node, edit = transpose_of(debugger), debugger.edit
    edit.cut(node.id)
    edit.rename(next(iter(model_outputs(debugger.graph))), "result")
    edit.rename(model_inputs(debugger.graph)[0].id, "source")
    edit.set_input_shape("source", "5x6x7x8")
    edit.set_constant(debugger.graph.inputs(node.id)[1], "[3, 2, 1, 0]")
    again = reopened(debugger, tmp_path)
    assert [each.label for each in model_inputs(again.graph)] == ["source"]
    assert str(internals(again).facts(model_outputs(again.graph)["result"])) == "float32[8,7,6,5]"


def test_inserted_ops_are_saved_and_can_be_bypassed(debugger, tmp_path):
    node, edit, counts = transpose_of(debugger), debugger.edit, debugger.graph.op_counts()
    is_ir = debugger.graph.info.format == "openvino"
    op, name = ("Elu", "alpha") if is_ir else ("LeakyRelu", "alpha")
    new = edit.insert(node.id, op).delta.added[0]
    edit.set_attribute(new.id, name, "0.5")
    edit.rename(new.id, "leak")
    scale = edit.insert("leak", "Maximum", 2).delta.added
    edit.mark_output("leak", "probe")
    again = reopened(debugger, tmp_path)
    assert float(again.node("leak").attrs[name]) == 0.5
    assert "probe" in model_outputs(again.graph)
    edit.unmark_output("probe")
    edit.bypass(next(each.id for each in scale if each.kind is Kind.OP))
    edit.bypass("leak")
    assert debugger.graph.op_counts() == counts


def test_wrong_edits_are_refused(debugger):
    node, edit = transpose_of(debugger), debugger.edit
    order = debugger.graph.inputs(node.id)[1]
    for reason, change in {
        "no op named": lambda: edit.insert(node.id, "Nonsense"),
        "takes 2 inputs": lambda: edit.insert(node.id, "Maximum"),
        "has no attribute": lambda: edit.set_attribute(node.id, "axis", 1),
        "could not run": lambda: edit.set_constant(order, [0, 0, 1]),
        "takes 2 inputs, not 1": lambda: edit.reconnect(node.id, 1, None),
    }.items():
        with pytest.raises(PasslensError, match=reason):
            change()
    assert debugger.steps == []


def test_an_output_keeps_a_name_that_is_not_its_tensors_first(tmp_path):
    debugger = load(MODELS["openvino"])
    ((name, value),) = model_outputs(debugger.graph).items()
    debugger.edit.insert(name, "Relu")
    debugger.edit.keep_up_to(value)
    debugger.edit.mark_output(debugger.graph.inputs(value.node)[0], "probe")
    assert list(model_outputs(reopened(debugger, tmp_path).graph)) == [f"{name}_1", "probe"]


def test_two_outputs_on_one_tensor_keep_their_own_names(tmp_path):
    debugger = load(MODELS["openvino"])
    name, value = next(iter(model_outputs(debugger.graph).items()))
    debugger.edit.mark_output(transpose_of(debugger).id, "probe")
    debugger.edit.reconnect(model_ends(debugger.graph)[-1].id, 0, value)
    assert list(model_outputs(reopened(debugger, tmp_path).graph)) == [name, "probe"]


def test_an_ir_attribute_that_is_a_word_takes_no_number():
    debugger = load(MODELS["openvino"])
    (resize,) = debugger.graph.with_op("Interpolate")
    with pytest.raises(PasslensError, match="mode takes text, not 1"):
        debugger.edit.set_attribute(resize, "mode", "1")
