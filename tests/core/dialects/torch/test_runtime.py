"""Checks on torch itself. One child process serves them all."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from passlens import load, op, rule
from passlens.core.debugger import internals
from passlens.core.debugger.verifier import Verifier
from passlens.core.dialects.torch import runtime
from passlens.core.dialects.torch.arguments import Slot
from passlens.core.dialects.torch.behaviour import behaviour
from passlens.core.dialects.torch.schemas import SCHEMAS
from passlens.core.graph import Dialect, Graph, Kind, Node, Value
from passlens.core.graph.ends import model_inputs, model_outputs
from passlens.core.inference.facts import Facts
from passlens.core.verify.engines import Cause, Failure
from passlens.core.verify.engines.shared import SharedEngines
from passlens.core.verify.evaluation import Evaluator
from tests.core.dialects.torch.calls import debugger_of, graph_of
from tests.core.dialects.torch.traps import CASES, X


@pytest.fixture(scope="module")
def engines(torch_python):
    shared = SharedEngines(Path(torch_python))
    yield shared
    shared.shut_down()


@pytest.fixture(scope="module")
def exported(torch_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    script = Path(__file__).with_name("export_for_checks.py")
    subprocess.run([torch_python, "-I", script, folder], check=True, capture_output=True)
    return folder


def checks(debugger, engines, only=None):
    """Those of the steps of a run, and then the whole model's."""
    verifier = Verifier(internals(debugger).finders, [], engines=engines)
    debugger.run(only)
    steps = debugger.steps
    found = [verifier.check(steps, at, step) for at, step in enumerate(steps)]
    return [*found, verifier.whole(steps, len(steps))]


def computed(graph, engines, feeds, wanted=None):
    given = {
        Value(node.id): (feeds[node.label] if node.data is None else node.data.array,)
        for node in model_inputs(graph)
    }
    wanted = wanted or list(model_outputs(graph).values())
    return [row[0] for row in Evaluator(engines, {}).compute(graph, wanted, given.get, 1)]


@pytest.mark.parametrize("case", CASES)
def test_no_false_alarm(case, engines):
    assert [str(c) for c in checks(debugger_of(CASES[case]), engines) if not c.passed] == []


@pytest.mark.parametrize(
    ("text", "victim"),
    [
        (CASES["copy that is written"], "a"),
        (CASES["copy written through a view"], "a"),
        (CASES["copy of what is written"], "a"),
        (CASES["dropout that trains"], "a"),
        (CASES["promotion"], "a"),
        (CASES["view needs the product"], "a"),
        (X + "a = aten.clone(self=x); y = aten.relu_(self=a); return y", "a"),
        (X + "a = aten.relu_(self=x); y = aten.relu(self=a); return y", "a"),
        (X + "t = aten.t(self=x); a = Tensor.contiguous(t); y = Tensor.view(a, 16); return y", "a"),
        (
            X + "e = torch.exp(x); v = torch.t(e); a = Tensor.mul_(v, 2); s = torch.sin(a)\n"
            "y = torch.mul(s, 0); return e, y",
            "a",
        ),
    ],
)
def test_a_wrong_bypass_is_caught(text, victim, engines):
    @rule(op("*", where=lambda node: node.name == victim))
    def wrong(m, edit):
        edit.replace_uses(m.root, m.root.input(0))
        edit.remove(m.root)

    assert checks(debugger_of(text, wrong), engines, "wrong")[0].verdict == "differs"


def test_a_read_after_a_write_sees_it_and_the_feed_does_not(engines):
    graph, x = graph_of(CASES["repeat across a write"]), -np.ones((4, 4), "f4")
    before, after = (Value(node.id) for node in graph if node.name in "ab")
    assert computed(graph, engines, {"x": x}, [after])[0] == pytest.approx(np.ones((4, 4)))
    assert computed(graph, engines, {"x": x}, [before])[0] == pytest.approx(np.exp(x))
    assert (x == -1).all()


@pytest.mark.parametrize(
    "text",
    [
        "x = bfloat16[3, 4]; a = aten.clone(self=x); y = aten.silu(self=a); return y",
        "x = int64[9]; w = ramp[3, 2]; a = Tensor.clone(x); y = F.embedding(a, w); return y",
        "x = int64[9]; w = ramp[3, 2]; a = torch.clone(x); y = torch.index_select(w, 1, a); "
        "return y",
        "n = int64[()]; r = aten.rand(size=[n]); a = aten.alias(self=r); y = torch.sin(a); "
        "return y",
        X + "s = Tensor.size(x); b = operator.getitem(s, 0); a = Tensor.detach(x)\n"
        "t = builtins.getattr(x, 'dtype'); v = Tensor.view(a, b, 2, 2); y = Tensor.to(v, t); "
        "return y",
        X + "w = ramp[3, 4]; a = nn.Dropout(x, p=0.5, training=False)\n"
        "y = nn.Linear(a, weight=w, in_features=4, out_features=3, training=False); return y",
        X + "a = aten.alias(self=x); y = quantized_decomposed.quantize_per_tensor(input=a, "
        "scale=0.1, zero_point=0, quant_min=-128, quant_max=127, dtype=torch.int8); return y",
        X + "a = torch.detach(x); s = aten.split.Tensor(self=a, split_size=2)\n"
        "t = operator.getitem(s, 1); y = Tensor.view(t, 2, 4); y2 = torch.mm(y, x); return y2",
        X + "a = aten.alias(self=x); y = prims.sin(self=a); return y",
    ],
)
def test_each_kind_of_call_runs_on_valid_samples(text, engines):
    found = checks(debugger_of(text), engines)
    assert [str(check.verdict) for check in found] == ["exact", "exact"], found


HOSTILE = """os:system builtins:eval builtins:exec builtins:open torch:save torch:load torch:compile
    torch:from_file aten:from_file:default aten:from_file aten:save:default aten:save torch.hub:load
    torch:os.system torch.nn.functional:importlib operator:attrgetter operator:methodcaller
    operator:call Tensor:apply_ Tensor:type Tensor:__reduce_ex__ Tensor:share_memory_
    nn:DataParallel nn:Module aten:__class__ aten:_print:default aten:warn:default
    torch:set_default_dtype torch:manual_seed prim:PythonOp:default higher_order:print
    debugprims:load_tensor:default aten:add:str aten:_unsafe_index_put:default math:__loader__
    builtins:getattr mylib:scale:default"""


@pytest.mark.parametrize("target", HOSTILE.split())
def test_a_hostile_target_runs_nothing(target, engines, tmp_path):
    made = tmp_path / "made"
    domain, name, overload = f"{target}:".split(":")[:3]
    code = f"open({str(made)!r}, 'w')"
    for arguments in (f"x, {str(made)!r}", f"{str(made)!r}, True, 4", f"{code!r}, '__class__'"):
        graph = graph_of(X + f"y = torch.f({arguments}); return y")
        nodes = (
            replace(n, domain=domain, op=name, version=overload) if n.kind is Kind.OP else n
            for n in graph
        )
        graph = Graph(graph.info, nodes, graph.edges())
        (result,) = computed(graph, engines, {"x": np.ones((4, 4), "f4")})
        assert isinstance(result, Failure)
        assert result.cause is Cause.UNSUPPORTED, result
        assert "checks" in result.message
    assert not made.exists()


def test_without_torch_a_step_is_unchecked(monkeypatch):
    monkeypatch.setattr(runtime, "has_library", lambda python, library: False)
    debugger = debugger_of(CASES["repeat"])
    debugger.run()
    check = debugger.check(1)
    assert check.verdict == "unchecked"
    assert "install passlens[torch], or give --python" in check.reason


MODELS = ["decoder", "residual", "branches", "cache", "many"]


@pytest.mark.parametrize("name", MODELS)
def test_an_exported_model_is_cleaned_and_gives_what_torch_gave(name, exported, engines):
    debugger = load(exported / f"{name}.pt2")
    found = checks(debugger, engines)
    assert len(found) > 1
    assert [str(check) for check in found if not check.passed] == []
    stored = np.load(exported / f"{name}.npz")
    for at, result in enumerate(computed(debugger.graph, engines, stored)):
        np.testing.assert_allclose(result, stored[f"result{at}"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["decoder", "residual", "many"])
def test_the_rules_give_the_types_that_torch_stated(name, exported):
    graph, compared = load(exported / f"{name}.pt2").graph, 0
    for node in graph.of_kind(Kind.OP):
        if len(node.outputs) == 1 and (stated := node.outputs[0].stated):
            bare = replace(node, outputs=(replace(node.outputs[0], stated=None),))
            others = (bare if each is node else each for each in graph)
            found = Facts(Graph(graph.info, others, graph.edges()))(Value(node.id))
            assert not found.contradicts(stated), node
            assert (found.shape, str(found.dtype)) == (stated.shape, str(stated.dtype)), node
            compared += 1
    assert compared > 8


def test_a_fusion_by_a_user_is_checked(exported, engines):
    square = op("aten.mean", op("aten.pow", role="square"))
    scale = op("aten.rsqrt", op("aten.add", square, role="shift"))

    def fusion(eps):
        @rule(op("aten.mul", None, scale))
        def fuse(m, edit):
            x = m.square.input(0)
            edit.replace(m.root, "aten.rms_norm", x, normalized_shape=[8], eps=eps)

        return checks(load(exported / "decoder.pt2", rules=[fuse]), engines, "fuse")

    assert all(check.passed for check in fusion(1e-6))
    assert fusion(0.1)[0].verdict == "differs"


def test_the_table_of_arguments_is_torchs(exported):
    theirs = json.loads((exported / "schemas.json").read_text())
    for name, schemas in SCHEMAS.items():
        for schema in schemas:
            ours = [
                [p.name, p.type == "T", p.is_list, p.nullable, p.has_default]
                for p in schema.parameters
            ]
            assert ours == theirs[f"{name}.{schema.overload}"]["arguments"], name


def test_no_aten_op_writes_or_aliases_unnoticed(exported):
    missed = []
    for target, schema in json.loads((exported / "schemas.json").read_text()).items():
        domain, name, overload = target.split(".")
        tensors = [each[0] for each in schema["arguments"] if each[1]]
        attrs = {each: Slot(port).attribute for port, each in enumerate(tensors)}
        does = behaviour(Node(0, name, Dialect.TORCH, attrs=attrs, domain=domain, version=overload))
        written, aliased = ({tensors.index(n) for n in schema[k]} for k in ("written", "aliased"))
        if not (written <= does.writes and aliased <= does.aliases):
            missed.append(target)
    assert missed == []
