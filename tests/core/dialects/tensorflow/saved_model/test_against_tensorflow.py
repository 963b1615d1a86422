from pathlib import Path
from subprocess import PIPE, Popen

from passlens import load


def test_what_tensorflow_exports_is_frozen_and_runs_there(tmp_path, runtimes_python):
    command = [runtimes_python, Path(__file__).with_name("exporting.py"), tmp_path]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as child:
        assert child.stdout.readline() == "exported\n"
        assert len(list((tmp_path / "module" / "variables").glob("*.data-*"))) > 2
        for case in (file.stem for file in tmp_path.glob("*.npy")):
            model, signature = case.split("-")
            debugger = load(tmp_path / model, signature=signature)
            debugger.save(tmp_path / f"{case}.before.pb")
            assert "freeze-variables" in {step.pass_name for step in debugger.run()}
            assert not [op for op in debugger.graph.op_counts() if "Var" in op]
            assert debugger.check_whole().verdict != "differs"
            debugger.save(tmp_path / f"{case}.after.pb")
        judged, _ = child.communicate()
    assert (child.returncode, len(judged.split())) == (0, 14)
