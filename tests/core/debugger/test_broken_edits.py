from passlens import load

HEADER = '<ir_version: 8, opset_import: ["" : 18, "my" : 1]>'


def model(extra=""):
    return load(f"""{HEADER} g (float[2] x, int64[2] i) => (float[2] y, float[2] z) {{
        [relu] a = Relu(x)  [tanh] b = Tanh(a)  [sum] y = Add(b, x)  [product] p = Mul(b, x)
        {extra or "z = Identity(p)"} }}""")


def broken(debugger, folder):
    notes = debugger.save(folder / "out.onnx")
    return {note.partition(" cannot run: ")[0] for note in notes if " cannot run: " in note}


def test_saving_names_each_broken_node_until_it_is_mended(tmp_path):
    debugger = model()
    debugger.edit.insert("a", "Cast(to=float16)")
    assert broken(debugger, tmp_path) == {"sum", "product"}
    debugger.edit.insert("b", "Cast(to=float32)", reader="sum")
    assert broken(debugger, tmp_path) == {"product"}
    debugger.edit.insert("b", "Cast(to=float32)", reader="product")
    assert broken(debugger, tmp_path) == set()
    debugger.undo()
    assert broken(debugger, tmp_path) == {"product"}
    debugger.reset()
    assert broken(debugger, tmp_path) == set()


def test_what_could_not_run_before_and_custom_ops_are_not_blamed(tmp_path):
    debugger = model("[old] o = Add(x, i)  z = my.Thing(o, p)")
    debugger.edit.insert("a", "Neg")
    assert broken(debugger, tmp_path) == set()
    debugger.edit.insert("a", "Cast(to=float16)")
    assert broken(debugger, tmp_path) == {"sum", "product"}


def test_it_lasts_through_a_run_and_a_trace(tmp_path, command):
    debugger = model()
    debugger.edit.insert("a", "Cast(to=float16)")
    debugger.run(keep_going=True)
    debugger.save_trace(tmp_path / "t.passlens")
    ran = command("run", str(tmp_path / "t.passlens"), "-o", str(tmp_path / "o.onnx"))
    assert "note: sum cannot run" in ran.out


def test_the_edit_command_writes_no_broken_model(tmp_path, command):
    model().save(source := tmp_path / "m.onnx")
    out = tmp_path / "o.onnx"
    ran = command("edit", str(source), "-o", str(out), "-e", "insert a Cast(to=float16)")
    assert (ran.status, out.exists()) == (2, False)
    assert "cannot run" in ran.err
