import json

import numpy as np
import onnx
import pytest

from tests.core.accuracy.models import chain
from tests.quantised import converted, with_bad_scale


@pytest.fixture
def cure(command, tmp_path, monkeypatch):
    model, feed = chain()
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "before.onnx")
    onnx.save(with_bad_scale(model, converted(model, "qdq", feed), "b", 0.1), "after.onnx")
    np.savez("feed.npz", **feed)

    def run(*words, after="after.onnx"):
        return command("accuracy", "before.onnx", after, "--feeds", "feed.npz", *words)

    return run


def test_the_saved_model_is_as_good_as_the_search_says(cure):
    result = cure("--target", 25, "-o", "cured.onnx", "--json")
    found = json.loads(result.out)["cure"]
    assert (result.status, found["nodes_to_exclude"], found["shortfall"]) == (0, ["b", "c"], None)
    (output,) = json.loads(cure("--json", after="cured.onnx").out)["outputs"]
    assert found["was_db"] < 25 <= found["db"] == pytest.approx(output["db"], abs=0.01)


def test_keeping_says_what_is_still_rounded(cure):
    *_, summary, rounded, names = cure("--keep", "a,b").out.splitlines()
    assert summary.startswith("2 of 4 quantised nodes kept in float; outputs: ")
    assert rounded == "results are still rounded for c; --with-readers keeps those too"
    assert names == 'nodes_to_exclude = ["a", "b"]'


def test_a_missed_target_is_a_finding(cure):
    result = cure("--target", 25, "--most", 1)
    assert result.status == 1
    assert result.out.endswith("the smallest set found that does has 2 nodes\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--keep b -o after.onnx", "would overwrite after.onnx"),
        ("--keep b -o before.onnx", "would overwrite before.onnx"),
        ("--keep nothing -o new.onnx", 'no node named "nothing"'),
        ("-o new.onnx", "--output needs --keep or --target"),
        ("--keep b -o new.onnx --open", "--open writes no model"),
        ("--most 3", "--most needs --target"),
        ("--with-readers", "--with-readers needs --keep"),
    ],
)
def test_bad_options_write_nothing(cure, tmp_path, words, message):
    files = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = cure(*words.split())
    assert result.status == 2
    assert message in result.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files
