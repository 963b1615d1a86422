import json

import onnx.parser
import pytest

import passlens

HEADER = '<ir_version: 8, opset_import: ["" : 17]> g (float[2,3] x) => (float[2,3] y) '
COPIES = """{
    [copy0] a = Identity(x)  [act0] b = Tanh(a)  [gap0] c = Sin(b)
    [copy1] d = Identity(c)  [act1] e = Tanh(d)  [gap1] f = Sin(e)
    [copy2] g = Identity(f)  [act2] y = Tanh(g)
}"""


def recorded(text, *passes):
    model = onnx.parser.parse_model(HEADER + text)
    with passlens.record() as recording:
        for each in passes:
            each(model.graph)
    return recording.debugger


def verdicts(debugger):
    return [str(debugger.check(n + 1).verdict) for n in range(len(debugger.steps))]


def in_two_loops(sources):
    def remove_then_rewire(graph):
        for node in [node for node in graph.node if node.op_type == "Identity"]:
            graph.node.remove(node)
        for node in graph.node:
            if node.name in sources:
                node.input[0] = sources[node.name]

    return remove_then_rewire


def test_a_break_that_its_pass_mends_is_not_blamed():
    debugger = recorded(COPIES, in_two_loops({"act0": "x", "act1": "c", "act2": "f"}))
    assert debugger.check(6).verdict == "exact"  # asked out of order
    assert verdicts(debugger) == ["exact"] * 6
    assert not debugger.bisect().differs


@pytest.mark.parametrize(("op", "verdict"), [("Tanh", "exact"), ("Sin", "differs")])
def test_a_node_that_stays_while_another_moves_through_it(op, verdict):
    def hoist(graph):
        for node in [node for node in graph.node if node.op_type == "Tanh"]:
            graph.node.remove(node)
            graph.node.insert(0, onnx.helper.make_node(op, ["x"], ["early"], "early"))
            graph.node[1].input[0], graph.node[2].input[0] = "early", "t"

    text = "{ [turn] t = Transpose(x)  [act] a = Tanh(t)  [back] y = Transpose(a) }"
    assert verdicts(recorded(text, hoist)) == [verdict]


def test_a_wrong_batch_is_found_at_its_own_place():
    debugger = recorded(COPIES, in_two_loops({"act0": "x", "act1": "b", "act2": "f"}))
    assert debugger.bisect().first_bad.names == ("copy1",)
    assert verdicts(debugger).count("differs") == 1


def test_a_break_that_another_pass_mends_is_blamed():
    def rewire(graph):
        for node, source in zip(graph.node[::2], "xcf", strict=True):
            node.input[0] = source

    found = recorded(COPIES, in_two_loops({}), rewire).bisect()
    assert (found.number, found.check.reason) == (1, 'act0 reads "a", which nothing produces')


@pytest.mark.parametrize(("op", "first_bad"), [("Neg", None), ("Abs", 1)])
def test_wrong_numbers_that_the_pass_makes_up_for(op, first_bad):
    def swap(graph):
        for node in graph.node:
            node.op_type = {"Neg": "Tanh", "Tanh": op}[node.op_type]

    assert recorded("{ a = Neg(x)  y = Tanh(a) }", swap).bisect().number == first_bad


SCALED = """<float[3] w = {1, 2, 3}, float[3] s = {4, 5, 6}> {
    [first] a = Mul(x, w)  [flip] b = Neg(a)  [second] c = Mul(b, s)  [act] y = Sin(c)
}"""


@pytest.mark.parametrize(("share", "first_bad"), [(0.5, None), (0.25, 1)])
def test_weights_that_are_edited_in_place_may_make_up_for_each_other(share, first_bad):
    def equalise(graph):
        w, s = graph.initializer
        w.float_data[:] = [value * 2 for value in w.float_data]
        s.float_data[:] = [value * share for value in s.float_data]

    def commute(graph):
        graph.node[2].input[:] = ["s", "b"]

    debugger = recorded(SCALED, equalise, commute)
    assert debugger.bisect().number == first_bad
    assert verdicts(debugger) == ["differs" if first_bad else "exact", "exact"]


@pytest.mark.parametrize(("scales", "first_bad"), [([4, 10, 18], None), ([4, 10, 17], 1)])
def test_a_node_that_is_folded_into_a_weight_in_place(scales, first_bad):
    def fold(graph):
        graph.initializer[0].float_data[:] = scales
        graph.node[3].input[0] = "b"
        del graph.node[2]

    assert recorded(SCALED, fold).bisect().number == first_bad


def test_taking_a_weight_off_the_inputs_is_not_blamed():
    model = onnx.parser.parse_model(HEADER + SCALED)
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, [3]))
    with passlens.record() as recording:
        del model.graph.input[1]
    assert recording.debugger.check(1).reason == "it changes the model's inputs"
    assert not recording.debugger.bisect().differs


def test_a_cycle_is_the_steps_fault():
    def tangle(graph):
        for node in graph.node:
            if node.name == "act0":
                node.input[0] = "c"
            if node.name == "act2":
                node.input[0] = "f"

    debugger = recorded(COPIES, tangle)
    assert debugger.bisect().check.reason.startswith("a cycle runs through")
    assert verdicts(debugger)[1] != "differs"
    assert debugger.check_whole().verdict == "differs"


def test_the_commands_agree_on_a_dangling_input(command, tmp_path):
    def drop(graph):
        for at, node in enumerate([node for node in graph.node if node.op_type == "Identity"]):
            if at != 1:
                next(n for n in graph.node if node.output[0] in n.input).input[0] = node.input[0]
            graph.node.remove(node)

    recorded(COPIES, drop).save_trace(trace := tmp_path / "t.passlens")
    bad = json.loads(command("bisect", trace, "--json").out)["first_bad"]
    assert (bad["nodes"], bad["source"]["file"]) == (["copy1"], __file__)
    assert f"{__file__}:{bad['source']['line']}" in command("bisect", trace).out
    report, out = tmp_path / "r.json", tmp_path / "o.onnx"
    assert command("run", trace, "-o", out, "--verify", "--report", report).status == 1
    checks = [step["check"] for step in json.loads(report.read_text())["steps"]]
    assert checks[:2] == ["exact", "differs"]
    assert checks[2] != "differs"
    assert command("run", trace, "-o", out).status == 1
    assert not out.exists()
