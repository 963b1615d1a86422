"""One rewrite, written in many styles: a pair of Neg nodes becomes an Identity, or goes."""

import copy

import onnx
import onnx_ir as ir
import pytest
from onnx import helper
from onnx_ir.passes.common import RemoveUnusedNodesPass

import passlens

PAIRS = 3


def chain():
    lines = [
        f"[a{i}] p{i} = Neg(t{i})\n[b{i}] q{i} = Neg(p{i})\n[c{i}] r{i} = Tanh(q{i})\n"
        f"[d{i}] s{i} = Relu(q{i})\n[e{i}] t{i + 1} = Add(r{i}, s{i})"
        for i in range(PAIRS)
    ]
    head = f'<ir_version: 8, opset_import: ["": 17]> g (float[2] t0) => (float[2] t{PAIRS})'
    return onnx.parser.parse_model(head + "{" + "\n".join(lines) + "}")


def first_of(graph, node):
    found = (n for n in graph.node if n.op_type == "Neg" and n.output[0] in node.input)
    return next(found, None) if node.op_type == "Neg" else None


def find(graph):
    return next(((first_of(graph, n), n) for n in graph.node if first_of(graph, n)), None)


def identity(first, second):
    return helper.make_node("Identity", first.input, second.output, second.name + "_new")


def move_readers(graph, old, new):
    for reader in graph.node:
        for port, name in enumerate(reader.input):
            if name == old:
                reader.input[port] = new


def remove_all(graph, nodes):
    for node in nodes:
        graph.node.remove(node)


def bypass(graph, first, second):
    move_readers(graph, second.output[0], first.input[0])
    remove_all(graph, (first, second))


def with_helpers(graph):
    for node in list(graph.node):
        if first := first_of(graph, node):
            bypass(graph, first, node)


def until_none_is_found(graph):
    while pair := find(graph):
        bypass(graph, *pair)


def starting_over(graph):
    changed = True
    while changed:
        changed = False
        for node in graph.node:
            if first := first_of(graph, node):
                bypass(graph, first, node)
                changed = True
                break


def with_a_worklist(graph):
    work = list(graph.node)
    while work:
        node = work.pop()
        if first := first_of(graph, node):
            bypass(graph, first, node)


def by_index(graph):
    at = 0
    while at < len(graph.node):
        if first := first_of(graph, graph.node[at]):
            graph.node[at].CopyFrom(identity(first, graph.node[at]))
            del graph.node[at - 1]
        at += 1


def by_index_backwards(graph):
    for at in reversed(range(len(graph.node))):
        node = graph.node[at]
        if first := first_of(graph, node):
            bypass(graph, first, node)


def removing_later(graph):
    dead = []
    for node in graph.node:
        if first := first_of(graph, node):
            move_readers(graph, node.output[0], first.input[0])
            dead += [first, node]
    for node in dead:
        graph.node.remove(node)


def removing_later_by_a_helper(graph):
    dead = []
    for at, node in enumerate(list(graph.node)):
        if first := first_of(graph, node):
            graph.node.insert(at, identity(first, node))
            dead += [first, node]
    remove_all(graph, dead)


def pairs_in(graph):
    return [(first_of(graph, n), n) for n in graph.node if first_of(graph, n)]


def collecting_both(graph):
    pairs = pairs_in(graph)
    for node in [node for pair in pairs for node in pair]:
        graph.node.remove(node)
    graph.node.extend(identity(*pair) for pair in pairs)


def collecting_both_one_by_one(graph):
    pairs = pairs_in(graph)
    remove_all(graph, [node for pair in pairs for node in pair])
    for pair in pairs:
        graph.node.append(identity(*pair))


def rewritten(graph):
    firsts = [first for first, _ in pairs_in(graph)]
    kept = (node for node in graph.node if node not in firsts)
    return [identity(first_of(graph, n), n) if first_of(graph, n) else n for n in kept]


def rebuilding_the_list(graph):
    nodes = rewritten(graph)
    graph.ClearField("node")
    graph.node.extend(nodes)


def refilling_the_list(graph):
    nodes = rewritten(graph)
    del graph.node[:]
    for node in nodes:
        graph.node.append(node)


def rewriting_while_refilling(graph):
    old = copy.deepcopy(graph)
    del graph.node[:]
    for node in old.node:
        if first := first_of(old, node):
            graph.node.append(identity(first, node))
        elif node.op_type != "Neg":
            graph.node.append(node)


def rebuilding_the_graph(graph):
    graph.CopyFrom(helper.make_graph(rewritten(graph), "g", graph.input, graph.output))


def outside_any_loop(graph):
    bypass(graph, *find(graph))
    bypass(graph, *find(graph))
    bypass(graph, *find(graph))


def nothing_much(graph):
    graph.doc_string = "seen"


def from_a_list_of_passes(graph):
    for run in (nothing_much, rebuilding_the_list):
        run(graph)


class DropPairs:
    def __call__(self, graph):
        for node in list(graph.node):
            self.visit(graph, node)

    def visit(self, graph, node):
        if first := first_of(graph, node):
            bypass(graph, first, node)


STYLES = [
    with_helpers,
    until_none_is_found,
    starting_over,
    with_a_worklist,
    by_index,
    by_index_backwards,
    removing_later,
    removing_later_by_a_helper,
    collecting_both,
    collecting_both_one_by_one,
    rebuilding_the_list,
    refilling_the_list,
    rewriting_while_refilling,
    rebuilding_the_graph,
    outside_any_loop,
    from_a_list_of_passes,
    DropPairs(),
]


def assert_a_step_a_pair(recording):
    (debugger,) = recording.debuggers
    assert not recording.remarks
    assert sorted(sorted(step.names) for step in debugger.steps) == [
        [f"a{i}", f"b{i}"] for i in range(PAIRS)
    ]
    for position in range(PAIRS + 1):
        debugger.jump(position)
        assert not debugger.faults()


@pytest.mark.parametrize("style", STYLES, ids=lambda each: getattr(each, "__name__", "a_class"))
def test_a_rewrite_is_one_step_in_any_style(style):
    with passlens.record() as recording:
        style((model := chain()).graph)
    assert "Neg" not in [node.op_type for node in model.graph.node]
    assert_a_step_a_pair(recording)


@pytest.mark.parametrize("style", [collecting_both, rebuilding_the_graph, outside_any_loop])
def test_a_loop_around_the_recording_changes_no_step(style):
    def steps():
        with passlens.record() as recording:
            style(chain().graph)
        return [(step.pass_name, step.names) for step in recording.debugger.steps]

    alone = steps()
    for node in chain().graph.node[:2]:
        assert steps() == alone
        with passlens.record() as recording:
            style(chain().graph)
        assert [(step.pass_name, step.names) for step in recording.debugger.steps] == alone, node


def test_a_pass_class_names_its_steps():
    with passlens.record() as recording:
        DropPairs()(chain().graph)
    assert {step.pass_name for step in recording.debugger.steps} == {"DropPairs"}


def test_a_pass_that_inherits_its_loop_names_its_steps():
    class ToSin(DropPairs):
        def visit(self, graph, node):
            if node.op_type == "Tanh":
                node.op_type = "Sin"

    with passlens.record() as recording:
        graph = chain().graph
        for each in (ToSin(), DropPairs()):
            each(graph)
    names = [step.pass_name for step in recording.debugger.steps]
    assert names == ["ToSin"] * PAIRS + ["DropPairs"] * PAIRS


def test_a_method_with_a_generic_name_gives_way_to_its_class():
    class Base:
        def run_on_graph(self, graph):
            for node in graph.node:
                node.op_type = self.new_op(node.op_type)

    class ToSin(Base):
        def new_op(self, op_type):
            return op_type.replace("Tanh", "Sin")

        def drop_pairs(self, graph):
            while pair := find(graph):
                bypass(graph, *pair)

    with passlens.record() as recording:
        ToSin().run_on_graph(graph := chain().graph)
        ToSin().drop_pairs(graph)
    names = [step.pass_name for step in recording.debugger.steps]
    assert names == ["ToSin"] * PAIRS + ["drop_pairs"] * PAIRS


def visit_graph(graph):
    for node in graph:
        if node.op_type == "Add":
            node.replace_input_with(1, node.inputs[0])


def test_steps_in_the_helpers_of_an_ir_pass_take_its_name():
    class Doubling(ir.passes.InPlacePass):
        def call(self, model):
            visit_graph(model.graph)
            return ir.passes.PassResult(model, modified=True)

    with passlens.record() as recording:
        ir.passes.PassManager([Doubling(), RemoveUnusedNodesPass()])(ir.from_proto(chain()))
    names = [step.pass_name for step in recording.debugger.steps]
    assert names == ["Doubling"] * PAIRS + ["RemoveUnusedNodesPass"] * PAIRS


def line_at(place):
    return place.excerpt.lines[place.line - place.excerpt.first].strip()


def test_each_rewrite_of_a_refilled_list_has_its_own_line():
    def lower(graph):
        old = list(graph.node)
        del graph.node[:]
        for node in old:
            if node.op_type == "Tanh":
                sine = helper.make_node("Sin", node.input, node.output)
                graph.node.append(sine)
            elif node.op_type == "Relu":
                graph.initializer[0].float_data[0] += 1
                graph.node.append(helper.make_node("Abs", node.input, node.output))
            else:
                graph.node.append(node)

    graph = (model := chain()).graph
    graph.initializer.append(helper.make_tensor("count", onnx.TensorProto.FLOAT, [], [0]))
    with passlens.record() as recording:
        lower(model.graph)
    steps = recording.debugger.steps
    assert [step.names for step in steps] == [(f"{n}{i}",) for i in range(PAIRS) for n in "cd"]
    lines = ["graph.node.append(sine)", "graph.initializer[0].float_data[0] += 1"]
    assert [line_at(step.source.stack[0]) for step in steps] == lines * PAIRS


def set_op(graph, name, op_type):
    for node in graph.node:
        if node.name.startswith(name):
            node.op_type = op_type


def test_a_loop_over_names_takes_a_step_a_turn_though_its_helpers_search():
    def by_name(graph):
        for first, second in [(a.name, b.name) for a, b in pairs_in(graph)]:
            set_op(graph, first, "Identity")
            set_op(graph, second, "Identity")

    with passlens.record() as recording:
        by_name(chain().graph)
    assert_a_step_a_pair(recording)
    assert {step.pass_name for step in recording.debugger.steps} == {"by_name"}


def test_a_loop_over_names_that_runs_whole_passes_keeps_their_steps():
    with passlens.record() as recording:
        graph = chain().graph
        for op_type in ("Sin", "Cos"):
            set_op(graph, "c", op_type)
            set_op(graph, "d0", op_type)
    assert len(recording.debugger.steps) == 2 * (PAIRS + 1)


def test_a_loop_over_models_keeps_the_steps_of_each():
    with passlens.record() as recording:
        for op_type in ("Sin", "Cos"):
            graph = chain().graph
            set_op(graph, "c0", op_type)
            set_op(graph, "d0", op_type)
    assert [len(debugger.steps) for debugger in recording.debuggers] == [2, 2]


def test_a_removal_that_is_put_off_keeps_its_line():
    with passlens.record() as recording:
        removing_later(chain().graph)
    places = recording.debugger.steps[0].source.edits
    lines = [line_at(place) for place in places]
    assert lines == ["reader.input[port] = new", "graph.node.remove(node)"]


def test_a_pass_of_its_own_keeps_its_removals():
    def only_rewire(graph):
        for first, second in pairs_in(graph):
            move_readers(graph, second.output[0], first.input[0])

    with passlens.record() as recording:
        graph = chain().graph
        only_rewire(graph)
        remove_all(graph, [node for node in graph.node if node.op_type == "Neg"][::-1])
    names = [step.pass_name for step in recording.debugger.steps]
    assert names == ["only_rewire"] * PAIRS + ["remove_all"] * 2 * PAIRS


def test_a_model_that_is_built_anew_carries_on():
    with passlens.record() as recording:
        old = chain()
        graph = helper.make_graph(rewritten(old.graph), "g", old.graph.input, old.graph.output)
        helper.make_model(graph, ir_version=8, opset_imports=old.opset_import)
    assert_a_step_a_pair(recording)


def test_a_deep_copy_for_each_rewrite_carries_on():
    with passlens.record() as recording:
        model = chain()
        while find(model.graph):
            model = copy.deepcopy(model)
            bypass(model.graph, *find(model.graph))
    assert_a_step_a_pair(recording)


def test_loading_the_original_again_is_no_step(tmp_path):
    with passlens.record() as recording:
        onnx.save(chain(), tmp_path / "old.onnx")
        model = onnx.load(tmp_path / "old.onnx")
        kept, serialized = copy.deepcopy(model), model.SerializeToString()
        with_helpers(model.graph)
        onnx.save(model, tmp_path / "new.onnx")
        del kept
        for name in ("old.onnx", "new.onnx", "old.onnx"):
            onnx.load(tmp_path / name)
        onnx.load_from_string(serialized)
    assert_a_step_a_pair(recording)


def test_a_pass_that_recurses_takes_a_step_for_each_rewrite_in_a_subgraph():
    def run(graph):
        for node in list(graph.node):
            for attribute in node.attribute:
                run(attribute.g)
            if first := first_of(graph, node):
                bypass(graph, first, node)

    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[2] t0, bool c) => (float[2] y) { y = If(c) <
            then_branch = a () => (float[2] u) { u = Abs(t0) },
            else_branch = b () => (float[2] v) { v = Abs(t0) }> }""")
    body = chain().graph
    body.ClearField("input")
    model.graph.node[0].attribute[0].g.CopyFrom(body)
    del body
    with passlens.record() as recording:
        run(model.graph)
    assert_a_step_a_pair(recording)
