import json

import pytest

from passlens.viewer.cli import main
from tests.core.dialects.torch.files import archives as a
from tests.layered import layered_model, write_case


def blocks(capsys, folder, model, *words):
    path, rules = write_case(folder, model)
    with pytest.raises(SystemExit) as ended:
        main(["blocks", str(path), "--rules", str(rules), *words])
    return ended.value.code, *capsys.readouterr()


def test_json_names_the_odd_place_and_its_difference(capsys, tmp_path):
    model = layered_model(odd={(2, 1): "reader"})
    status, out, _ = blocks(capsys, tmp_path, model, "--pass", "norm", "--json")
    found = json.loads(out)
    assert status == 0
    assert found["blocks"][2] == {
        "block": "layers.2",
        "family": "layers",
        "state": "refused",
        "counts": {"fired": 1, "refused": 1},
    }
    (odd,) = found["odd"]
    assert (odd["place"], odd["reason"]) == ("norm1", "the sum has another reader")
    assert [(d["kind"], d["node"]) for d in odd["differences"]] == [
        ("reader", "layers.2/norm1/spy")
    ]


def test_text_says_what_it_leaves_out(capsys, tmp_path):
    model = layered_model(odd={(2, 1): "constant", (3, 2): "op"})
    _, out, _ = blocks(capsys, tmp_path, model, "--pass", "norm", "--limit", "1")
    assert "layers.2.norm1: missed: port 1 of layers.2/norm1/total1 is 1e-05, not 1e-06" in out
    assert "odd places not shown: 1" in out
    flat = layered_model(1, norms=["", ""])
    assert "no repeated blocks" in blocks(capsys, tmp_path, flat, "--pass", "norm")[1]
    status, _, error = blocks(capsys, tmp_path, flat, "--pass", "nrom")
    assert status == 2
    assert 'no pass named "nrom"' in error


def test_a_pt2_has_its_layers_as_blocks(capsys, tmp_path):
    calls, last = [], "x"
    for at, epsilon in enumerate([1e-6, 1e-6, 1e-5, 1e-6]):
        total = a.call(f"add_{at}", "aten.add.Tensor", self=last, other={"as_float": epsilon})
        root = a.call(last := f"rsqrt_{at}", "aten.rsqrt.default", self=f"add_{at}")
        stack = {"nn_module_stack": f"L__self__,,Net;L__self__layers.{at},layers.{at},Layer"}
        calls += [total | {"metadata": stack}, root | {"metadata": stack}]
    path, rules = a.write(tmp_path / "m.pt2", a.members(a.program(calls))), tmp_path / "rules.py"
    rules.write_text(
        "from passlens import op, rule, value\n"
        "@rule(op('aten.rsqrt', op('aten.add', value('x'), attrs={'other': 1e-6})))\n"
        "def norm(m, edit):\n"
        "    edit.replace(m.root, 'aten.sqrt', m.x)\n"
    )
    with pytest.raises(SystemExit):
        main(["blocks", str(path), "--rules", str(rules), "--pass", "norm", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert [each["state"] for each in found["blocks"]] == ["fired", "fired", "missed", "fired"]
    assert "1e-05, not 1e-06" in found["odd"][0]["reason"]
