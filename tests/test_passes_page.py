import pytest

from docs import make_passes
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.passes import ALWAYS_ON
from passlens.core.rewrite.outcome import Verdict

PASSES = Pipeline.build().passes
PICTURES = make_passes.PICTURES
STALE = "it is stale; run python docs/make_passes.py"
each_pass = pytest.mark.parametrize("each", PASSES, ids=lambda each: each.name)


@each_pass
def test_a_pass_fires_on_its_example(each):
    verdict = Verdict.ERROR if each.name == "infer" else Verdict.MATCHES
    assert make_passes.open_example(each).outcomes(each.name, verdict)
    assert each.example or each in ALWAYS_ON or not each.suits("onnx")


@each_pass
def test_a_picture_is_current(each):
    saved = (PICTURES / f"{each.name}.svg").read_text(encoding="utf-8")
    assert saved == make_passes.picture(each), STALE


def test_the_page_is_current():
    saved = make_passes.PAGE.read_text(encoding="utf-8")
    assert saved == make_passes.page(PASSES), STALE
    assert {path.stem for path in PICTURES.glob("*.svg")} == {each.name for each in PASSES}, STALE
