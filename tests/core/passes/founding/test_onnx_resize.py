import pytest

from tests.onnx_models import assert_same_outputs, debugger_from_text
from tests.sketch import refusal

RULE = "interpolate-transpose"
CROP = 'Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">'
COMPUTED = "n = Shape<end=1>(last) fitted = Concat<axis=0>(n, tail)"


def sandwich(call, opset=18, shared=(), before="", dtype="float", batch=2):
    outputs = ", ".join(f"{dtype}[?,?,?,?] {name}" for name in ("y", *shared))
    return debugger_from_text(
        f"""g ({dtype}[{batch},3,4,5] x) => ({outputs})
        <float[4] scales = {{1, 2, 1.5, 1}}, float[4] deeper = {{1, 2, 2, 2}}, float[0] none = {{}},
         int64[4] sizes = {{2, 7, 3, 3}}, int64[2] two = {{7, 3}}, int64[3] tail = {{7, 3, 3}},
         float[8] roi = {{0, 0.1, 0.3, 0, 1, 0.9, 0.6, 1}}, float[8] half = {{0,0,0,0,1,1,1,0.5}}>
        {{
            last = Transpose<perm=[0,2,3,1]>(x)
            {before}
            resized = {call}
            y = Transpose<perm=[0,3,1,2]>(resized)
        }}""",
        opset=opset,
    )


@pytest.mark.parametrize(
    ("call", "opset"),
    [
        ("Resize(last, scales)", 10),
        ('Resize<mode="linear">(last, none, scales)', 11),
        ("Resize(last, none, none, sizes)", 11),
        ('Resize<mode="linear">(last, , , sizes)', 13),
        (f"{CROP}(last, roi, , sizes)", 13),
        ('Resize<mode="linear", antialias=1>(last, , , sizes)', 18),
        ("Resize<axes=[2,1]>(last, , , two)", 18),
        ("Resize<axes=[0,1,2,3]>(last, , scales)", 18),
        ('Resize<axes=[-3,-2], keep_aspect_ratio_policy="not_larger">(last, , , two)', 19),
    ],
)
def test_both_transposes_go(call, opset):
    debugger = sandwich(call, opset)
    debugger.run(RULE)
    assert debugger.graph.op_counts() == {"Resize": 1}
    assert_same_outputs(debugger)


@pytest.mark.parametrize("shared", [["last"], ["resized"], ["last", "resized"]])
def test_other_readers_still_get_channels_last_data(shared):
    debugger = sandwich("Resize(last, , scales)", shared=shared)
    assert len(debugger.run(RULE)) == 1
    assert debugger.graph.op_counts() == {"Resize": 1, "Transpose": len(shared)}
    assert_same_outputs(debugger)


def test_computed_sizes_are_reordered_when_the_model_runs():
    debugger = sandwich("Resize(last, , , fitted)", before=COMPUTED, batch="N")
    debugger.run(RULE)
    counts = debugger.graph.op_counts()
    assert (counts["Transpose"], counts["Gather"]) == (1, 1)
    assert_same_outputs(debugger, dims={"N": 3})


@pytest.mark.parametrize(
    ("call", "options", "reason"),
    [
        ("Resize(last, , deeper)", {}, "resize axis 3, the channels"),
        ("Resize<axes=[3,2]>(last, , , two)", {}, "axis 3, the channels"),
        ("Resize(last, , , sizes)", {"batch": "N"}, "not proved to keep axis 0, the batch"),
        ('Resize<keep_aspect_ratio_policy="not_larger">(last, , , sizes)', {}, '"not_larger"'),
        (f"{CROP}(last, half, , sizes)", {}, "crops axis 3"),
        (f"{CROP.replace('linear', 'cubic')}(last, roi, , sizes)", {}, "outside of a cubic"),
        ('Resize<mode="linear">(last, , scales)', {"dtype": "uint8"}, "round integers"),
        (
            "Resize(last, , , fitted)",
            {"before": COMPUTED, "batch": "N", "shared": ["resized"]},
            "would be one more",
        ),
    ],
)
def test_refusals(call, options, reason):
    assert reason in refusal(sandwich(call, **options), RULE)
