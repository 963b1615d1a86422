import json
import os
from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlens import Verdict, const, load, op, optional, rule, value
from passlens.core.debugger import internals
from passlens.core.graph import Delta, Kind
from passlens.viewer.examples import TOUR
from tests.core.debugger.test_stepping import debuggers, make_move, moves
from tests.onnx_models import debugger_from_text

FLATTEN = "scene_head/flatten/Reshape"


@pytest.mark.slow
@given(debuggers, moves, st.data())
@settings(max_examples=60)
def test_why_says_matches_exactly_where_the_matcher_does(debugger, chosen, data):
    for move, pick in chosen[:4]:
        make_move(debugger, move, pick)
    before = debugger.graph.fork()
    suited = [p.name for p in debugger.pipeline.passes if p.suits(debugger.graph.info.format)]
    for name in data.draw(st.sets(st.sampled_from(suited), min_size=1, max_size=3)):
        matched = {node for match in debugger.matches(name) for node in match.nodes}
        for node in before:
            answer = debugger.explain(name, node.id)
            assert (answer.verdict is Verdict.MATCHES) == (node.id in matched)
            assert answer.reason
    assert debugger.graph == before


@pytest.mark.parametrize("node", [FLATTEN, f"{FLATTEN}/shape", "scene_head/flatten/Shape"])
def test_the_step_that_destroyed_a_match_is_named(node):
    debugger = load(TOUR, passes=["default", "lower-pack"], order=["lower-pack", "flatten"])
    assert debugger.pipeline.warnings() == ["flatten must run before lower-pack"]
    debugger.run_up_to("flatten")
    answer = debugger.explain("flatten", node)
    assert answer.verdict is Verdict.NO_MATCH
    assert debugger.steps[answer.step - 1].pass_name == "lower-pack"
    assert "matched until lower-pack" in answer.reason


def test_a_node_that_is_gone_and_a_match_that_was_applied():
    debugger = load(TOUR)
    debugger.run("flatten")
    assert "flatten removed" in debugger.explain("squeeze", "scene_head/flatten/Shape").reason
    assert "applied already, in step 1" in debugger.explain("flatten", FLATTEN).reason


def test_near_misses_come_nearest_first():
    @rule(op("Neg", op("Mul", op("Relu"), const(2))))
    def probe(m, edit):
        edit.set_attrs(m.root, seen=1)

    text = """g (float[2] x) => (float[2] far, float[2] near) <float k = {3}> {
        far = Neg(x)  r = Relu(x)  m = Mul(r, k)  near = Neg(m) }"""
    assert [miss.reason for miss in debugger_from_text(text, own=[probe]).near_misses("probe")] == [
        "port 1 of m is 3.0, not 2",
        'port 0 of far comes from the input "x", not from Mul',
    ]


def test_a_node_of_a_match_is_no_near_miss():
    debugger = load(TOUR)
    misses = debugger.near_misses("crop-reshape")
    assert [debugger.graph[miss.anchor].name for miss in misses] == [FLATTEN]


def test_the_command_answers_for_the_turn_of_the_pass(command):
    words = "why", TOUR, "--pass", "interpolate-transpose", "--node", "fpn/upsample/to_nhwc"
    answer = json.loads(command(*words, "--json").out)
    assert (answer["verdict"], answer["nodes"][0]) == ("matches", "fpn/upsample/to_nchw")
    skipped = command(*words, "--layout", "NHWC")
    assert (skipped.status, "skipped: the graph's layout is NHWC" in skipped.out) == (0, True)
    assert "roi/to_nchw" in command(*words[:4]).out
    assert command(*words[:5], "nowhere").status == 2


CAUSES = {
    "crop_other_shape": "the crop is [6,4,4,3] but the result is [6,2,8,3]",
    "crop_other_rank": "another rank",
    "crop_all_ones": "[1,1,1,1] but the result is [1]",
    "crop_relu_between": 'comes from Relu "Relu", not from Reshape',
    "crop_dynamic_halved": "[?,4,4,3] but the result is [?,8,4,3]",
    "resize_wrong_first_perm": "is [0,3,2,1], not [0,2,3,1]",
    "resize_wrong_second_perm": "is [0,3,2,1], not [0,3,1,2]",
    "resize_nhwc_graph": "layout is NHWC",
    "sparse_other_shape": "[3,4] and its output shape [4,3] differ",
    "sparse_other_rank": "[3,4] and its output shape [3,2,2] differ",
    "sparse_runtime_shape": "is unknown",
    "flatten_keras_known_size": "is 24, not -1",
    "flatten_three_items": "3 inputs",
    "flatten_dim_one": "begin is 1",
    "flatten_swapped": "port 0 of Reshape/shape comes from the constant",
    "flatten_other_tensor": 'the Shape reads "guide"',
    "flatten_begin_mask_dim_one": "begin is 1",
    "squeeze_channel": "axes [3]",
    "squeeze_one_spatial": "axes [1] ",
    "squeeze_rank5_two_spatial": "are [1,2,3]",
    "squeeze_batch_and_height_nchw": "axes [0,2]",
    "squeeze_empty_axes_batch_one": "axes [0,1,2]",
    "squeeze_empty_axes_dynamic": "rank depends",
    "squeeze_not_one": "its size is 3, not 1",
    "upsample_not_ones": "not all ones",
    "upsample_other_shape": "the last reshape gives [?,3,8,4]",
}
MEMBERS = {
    "crop-reshape": {"CropAndResize", "Reshape"},
    "interpolate-transpose": {"Transpose", "ResizeNearestNeighbor"},
    "sparse-reshape": {"SparseReshape"},
    "flatten": {"Shape", "StridedSlice", "Pack", "Reshape"},
    "squeeze": {"Squeeze"},
    "nearest-upsampling": {"Mul", "Reshape"},
}


@pytest.mark.skipif("PASSLENS_CASES" not in os.environ, reason="PASSLENS_CASES is not set")
def test_every_case_that_does_not_fire_gets_its_true_cause_at_any_node():
    folder = Path(os.environ["PASSLENS_CASES"], "tf")
    for case in json.loads((folder / "cases.json").read_text(encoding="utf-8")):
        if case["expect"] in ("refuses", "error"):
            debugger = load(folder / case["file"], layout=case["layout"])
            nodes = [node.name for node in debugger.graph if node.op in MEMBERS[case["rule"]]]
            debugger.run_up_to(case["rule"])
            reasons = {debugger.explain(case["rule"], node).reason for node in nodes}
            assert [CAUSES[case["name"]] in reason for reason in reasons] == [True], reasons


def dense(source):
    return op("Add", op("MatMul", source, const()), const(), either_order=True)


def heads(perm):
    return op("Transpose", op("Reshape", dense(value("x"))), attrs={"perm": perm})


SCORES = op("Div", op("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), const())
WEIGHTS = optional(op("Cast", op("Softmax", op("Add", SCORES, value("mask"), either_order=True))))
MIXED = op("Reshape", op("Transpose", op("MatMul", WEIGHTS, heads([0, 2, 1, 3]))))


@rule(op("Add", dense(MIXED), value("x"), either_order=True))
def attention(m, edit):
    edit.replace(m.root, "acme.Attention", m.x, m.mask)


@pytest.fixture(scope="module")
def minilm(real_models):
    return onnx.load(real_models / "minilm.onnx")


def test_an_attention_pattern_matches_every_layer_however_it_is_written(minilm):
    varied = onnx.ModelProto.FromString(minilm.SerializeToString())
    nodes = varied.graph.node
    for node in nodes:
        if node.op_type == "Add" and "layer.1/" in node.name:
            node.input.reverse()
    at = next(at for at, node in enumerate(nodes) if node.name.endswith("2/attention/self/Softmax"))
    nodes.insert(at + 1, onnx.helper.make_node("Cast", ["soft"], nodes[at].output, to=1))
    nodes[at].output[0] = "soft"
    for model in (minilm, varied):
        assert len(load(model, rules=attention).matches("attention")) == 6


def test_why_not_points_at_whichever_node_of_an_attention_block_is_altered(minilm):
    debugger = load(minilm, rules=attention)
    block = [debugger.graph[node] for node in debugger.matches("attention")[3].nodes]
    block = [node for node in block if node.kind is Kind.OP]
    assert len(block) == 22
    for node in block:
        changes = [{"op": "Sub"}]
        if node.op == "Transpose" and not node.name.endswith("Transpose_3"):
            changes.append({"attrs": {"perm": (0, 1, 2, 3)}})
        for change in changes:
            altered = Delta(changed=((node, replace(node, **change)),))
            internals(debugger).finders.space.apply(altered)
            assert len(debugger.matches("attention")) == 5
            for asked in (block[0], node, block[-1]):
                assert debugger.explain("attention", asked.id).culprit == node.id, node.name
            internals(debugger).finders.space.apply(altered.inverse())
