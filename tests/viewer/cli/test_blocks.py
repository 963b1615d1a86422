import json

import pytest

from passlens.viewer.cli import main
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
