import pytest

from passlens import diff

GRAPH = """
node {{ name: "w" op: "Const" attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }} }}
node {{ name: "y" op: "Identity" input: "w" }}"""
TENSORS = {
    "quantised": "dtype: DT_QINT8 tensor_shape {{ dim {{ size: 1 }} }} int_val: {}",
    "huge fill": "dtype: DT_FLOAT tensor_shape {{ dim {{ size: 1000000000 }} }} float_val: {}",
}


@pytest.mark.parametrize("tensor", TENSORS.values(), ids=TENSORS)
def test_constants_that_are_never_loaded_are_compared_as_stored(tensor, tmp_path):
    paths = [tmp_path / f"{name}.pbtxt" for name in ("first", "same", "other")]
    for path, number in zip(paths, (1, 1, 2), strict=True):
        path.write_text(GRAPH.format(tensor=tensor.format(number)))
    assert [diff(paths[0], path).changed for path in paths[1:]] == [(), ("y",)]
