from passlens.core.debugger import load
from passlens.core.debugger.reloading import Reload
from passlens.core.wording import counted
from passlens.viewer.examples import TOUR


def test_only_one_is_singular():
    assert [counted(n, "step") for n in (0, 1, 1024)] == ["0 steps", "1 step", "1,024 steps"]
    assert [counted(n, "axis", "axes") for n in (1, 2)] == ["1 axis", "2 axes"]


def test_a_reload_that_drops_one_step_says_so_in_the_singular():
    (line,) = Reload((), (), (), 0, (load(TOUR).step(),)).lines()
    assert line.startswith("1 step no longer applies, starting with")


def test_one_channel_is_told_in_the_singular():
    error = load("""<ir_version: 8, opset_import: ["" : 18]>
        g (float[1,1,4,4] x, float[2,3,1,1] w) => (float[1,2,4,4] y) { y = Conv(x, w) }""").step()
    assert "has 1 channel, but" in error.reason
