import subprocess
from pathlib import Path

import passlens
from tests.core.passes.on_runtimes import FETCHES

SCRIPT = Path(__file__).with_name("on_runtimes.py")
SHARED = {"common-subexpression", "fold-constants"} | {
    f"remove-noop-{what}" for what in ("arithmetic", "expand", "pad", "transpose")
}


def test_tensorflow_and_openvino_compute_the_same(runtimes_python, tmp_path):
    def play(verb):
        done = subprocess.run(
            [runtimes_python, "-I", SCRIPT, verb, tmp_path], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-2000:]

    play("make")
    for suffix, outputs, more in (
        (".pb", FETCHES, {"remove-identity", "remove-noop-concat"}),
        (".xml", (), {"remove-noop-cast", "remove-noop-reshape"}),
    ):
        debugger = passlens.load(tmp_path / f"before{suffix}", outputs=outputs)
        assert {step.pass_name for step in debugger.run()} >= SHARED | more
        debugger.save(tmp_path / f"after{suffix}")
    assert debugger.graph.op_counts()["Convert"] == 1
    play("compare")
