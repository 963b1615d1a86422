"""Chains that rearrange a tensor must give exactly the same result at every size, even 0."""

import itertools
import random

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

from passlens.core.dialects.onnx.engine.runtime import start_runtime
from passlens.core.dialects.onnx.files import to_proto
from tests.onnx_models import assert_refused, assert_rewrites, debugger_from_text

END = 2**63 - 1


def ints(name, values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{str(list(values))[1:-1]}}}>()"


def graph(shape, nodes, rank=None):
    result = "[]" if rank is None else f"[{','.join('?' * rank)}]"
    return f"g (float[{','.join(map(str, shape))}] x) => (float{result} y) {{ {nodes} }}"


@pytest.mark.parametrize(
    ("shape", "nodes", "rank", "left", "opset"),
    [
        ("NM", "a = Unsqueeze<axes = [1]>(x) y = Squeeze<axes = [1]>(a)", 2, None, 11),
        ("NM", "a = Unsqueeze<axes = [0]>(x) y = Unsqueeze<axes = [-1]>(a)", 4, "Unsqueeze", 11),
        ("1N1M", f"{ints('k', [0])} a = Squeeze(x, k) y = Flatten<axis = 2>(a)", 2, "Squeeze", 18),
        ("N1M", "a = Transpose<perm = [1,0,2]>(x) y = Flatten<axis = 0>(a)", 2, "Reshape", 18),
        ("N23", f"{ints('t', [0, 3, 2])} a = Flatten(x) y = Reshape(a, t)", 3, "Reshape", 18),
        (
            "N23",
            f"{ints('t', [0, 1, 3])} a = Flatten<axis=2>(x) y = Reshape(a, t)",
            3,
            "Reshape",
            9,
        ),
    ],
)
def test_reshapes_merge(shape, nodes, rank, left, opset):
    assert_rewrites("merge-reshapes", graph(shape, nodes, rank), {left: 1} if left else {}, opset)


def test_reshapes_stay_if_no_target_fits_an_empty_axis():
    nodes = f"{ints('k', [2])} a = Flatten(x) y = Unsqueeze(a, k)"
    assert_refused("merge-reshapes", graph("NM3", nodes), "at every size")


def cut(result, source, start, end, axis, step):
    lists = dict(zip("seak", (start, end, axis, step), strict=True))
    constants = " ".join(ints(result + name, [number]) for name, number in lists.items())
    return f"{constants} {result} = Slice({source}, {', '.join(result + name for name in lists)})"


def test_slices_merge_as_attributes_in_old_opsets():
    nodes = "a = Slice<starts = [1], ends = [-1]>(x) y = Slice<starts = [1,1], ends = [-1,3]>(a)"
    assert_rewrites("merge-slices", graph("N4", nodes, 2), {"Slice": 1}, 9, dims={"N": 7})


def test_slices_stay_if_their_joint_effect_depends_on_the_size():
    nodes = f"{cut('a', 'x', 0, 5, 0, 1)} {cut('y', 'a', -2, END, 0, 1)}"
    assert_refused("merge-slices", graph("N", nodes), "depends on its size")


def random_slices(rng):
    def bound():
        return rng.choice([*range(-3, 8), 0, 1, END, END, -END, -20])

    cuts = (
        cut(
            result,
            source,
            bound(),
            bound(),
            rng.choice([0, 0, 1, -1]),
            rng.choice([1, 1, 2, -1, -3]),
        )
        for source, result in ("xa", "ay")
    )
    return graph(rng.choice(["N7", "97", "NM"]), " ".join(cuts))


def random_reshapes(rng):
    def node(source, result):
        name = f"{result}_list"
        target = [rng.choice([0, 0, -1, -1, 1, 2]) for _ in range(rng.randint(1, 3))]
        picks = [rng.randint(0, 2) for _ in target]
        computed = f"{result}_all = Shape(x) {ints(result + '_at', picks)}"
        computed += f" {name} = Gather({result}_all, {result}_at)"
        axes = ints(name, [rng.randint(-2, 2)])
        return rng.choice(
            [
                f"{ints(name, target)} {result} = Reshape({source}, {name})",
                f"{ints(name, target)} {result} = Reshape({source}, {name})",
                f"{computed} {result} = Reshape<allowzero = {rng.randint(0, 1)}>({source}, {name})",
                f"{result} = Flatten<axis = {rng.randint(0, 2)}>({source})",
                f"{axes} {result} = Unsqueeze({source}, {name})",
                f"{axes} {result} = Squeeze({source}, {name})",
                f"{result} = Transpose({source})",
            ]
        )

    shape = [rng.choice("NM1122") for _ in range(3)]
    return graph(shape, f"{node('x', 'a')} {node('a', 'y')}")


def merges_exactly(name, text):
    """Whether the rule fires on a model that runs. If so, the results must agree."""
    debugger = debugger_from_text(text, passes=[name])
    before = to_proto(debugger.graph)
    steps = debugger.run(name)
    assert all(step.status == "applied" for step in steps), text
    if not steps:
        return False
    try:
        original = start_runtime(before.SerializeToString())
    except (Fail, InvalidArgument):
        return False
    merged, ran = None, False
    sizes = before.graph.input[0].type.tensor_type.shape.dim
    for n, m in itertools.product([0, 1, 2, 9], [0, 1, 6]):
        shape = [{"N": n, "M": m}.get(size.dim_param, size.dim_value) for size in sizes]
        feed = {"x": np.arange(np.prod(shape), dtype="f4").reshape(shape)}
        try:
            (want,) = original.run(None, feed)
        except (Fail, InvalidArgument, RuntimeException):
            continue
        merged = merged or start_runtime(to_proto(debugger.graph).SerializeToString())
        np.testing.assert_array_equal(
            merged.run(None, feed)[0], want, f"{shape} {text}", strict=True
        )
        ran = True
    return ran


@pytest.mark.parametrize(
    ("name", "draw"), [("merge-slices", random_slices), ("merge-reshapes", random_reshapes)]
)
def test_random_chains_keep_their_results(name, draw):
    rng = random.Random(0)
    assert sum(merges_exactly(name, draw(rng)) for _ in range(300)) > 60
