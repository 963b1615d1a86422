"""Records the lessons: a trace in assets/lessons/ for each, from its model in docs/lessons/."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from passlens import Edit, Match, accuracy, op, rule, value
from passlens.core.debugger import Debugger, load
from passlens.core.debugger.pipeline import Pipeline
from passlens.core.rewrite.passes import Pass
from passlens.viewer.examples import LESSONS

MODELS = Path(__file__).with_name("lessons")


@rule(op("MaxPool", op("Pad", value("x"), role="pad"), role="pool"))
def pool_pads_itself(m: Match, edit: Edit) -> None:
    """A MaxPool pads its own input."""
    pads = m.pad.input(1).ints
    edit.set_attrs(m.pool, pads=[*pads[2:4], *pads[6:]])  # wrong: zeros may be the maximum
    edit.set_input(m.pool, 0, m.x)


@rule(op("Transpose", op("Transpose", value("x"), role="first"), role="second"))
def join_transposes(m: Match, edit: Edit) -> None:
    """Two Transposes in a row become one."""
    first, second = m.first.attr_ints("perm"), m.second.attr_ints("perm")
    order = [second[axis] for axis in first]  # wrong: it is first[axis] for axis in second
    edit.replace(m.second, "Transpose", m.x, perm=order)


def borrowed(built_in: str, name: str) -> Pass:
    """A right rule under another name, so that the wrong one does not stand out."""
    return replace(Pipeline.build()[built_in], name=name, after=(), before=())


@dataclass(frozen=True)
class Script:
    """`notes` has one for the start and one for each step. `options` are those of `load`.

    The one step of a lesson on accuracy is to `keep` a node in float.
    """

    notes: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    keep: str = ""


SCRIPTS = {
    "crop-reshape": Script(
        [
            "Each branch cuts six crops, groups them by image, and merges them again. A reshape "
            "moves no element, so only the last shape matters. Press Preview, then Step.",
            "The Relu now reads the crop itself. The other branch has the same three ops, and yet "
            "it stays. Compare the shapes on its edges. To check your answer, click one of the "
            "Reshapes and press Why not?",
        ],
        {"passes": ["crop-reshape"]},
    ),
    "interpolate-transpose": Script(
        [
            "TensorFlow resizes only channels-last images, so this channels-first model "
            "transposes, resizes, and transposes back. Press Step: each resize must first name "
            "its axes.",
            "The resize is now an Interpolate on axes [1,2], the height and width. Press Step for "
            "the other one.",
            "On axes [2,3], an Interpolate can work on channels-first data and needs no "
            "Transpose. Press Preview, then Step.",
            "Three nodes became one. The other branch has the same ops and the same shapes, and "
            "yet it stays. What does its first Transpose do to the picture? Click that branch's "
            "Interpolate and press Why not?",
        ],
        {"passes": ["normalize-interpolate", "interpolate-transpose"], "layout": "NCHW"},
    ),
    "sparse-reshape": Script(
        [
            "A SparseReshape has two outputs: indices and a shape. If the shape stays the same, "
            "it does nothing. For 12 elements, [3,-1] means [3,4]. Press Preview, then Step.",
            "Both outputs were rewired to the matching inputs. The other SparseReshape also has a "
            "-1. What does it stand for? Click the node and press Why not? After that, press "
            "Step.",
            "This rule does not refuse: it fails, as a converter with no SparseReshape must. An "
            "error is a step too. It marks its node and leaves the graph as it was.",
        ],
        {"passes": ["sparse-reshape"]},
    ),
    "flatten": Script(
        [
            "Shape, StridedSlice and Pack compute the target [batch, -1] as the model runs. The "
            "constant [0,-1] says the same, since 0 copies the batch size. Press Preview, then "
            "Step.",
            "Three nodes went, and the batch size is still free. The other Reshape has the same "
            "three above it, and yet it stays. Whose batch size do they measure? Click that "
            "Reshape and press Why not?",
        ],
        {"passes": ["flatten"]},
    ),
    "squeeze": Script(
        [
            "After a global pooling, the height and width are 1. A Squeeze of exactly those axes "
            "is a Reshape to [0,-1], which is right in either layout. Press Preview, then Step.",
            "The 0 copies the batch and the -1 takes the channels. The other Squeeze also drops "
            "two axes of size 1, and yet it stays. What shape would [0,-1] give there? Click the "
            "Squeeze and press Why not?",
        ],
        {"passes": ["squeeze"]},
    ),
    "pass-order": Script(
        [
            "flatten and lower-pack both match this Pack, and lower-pack has been moved ahead. "
            "Press Step and watch flatten's count on the left.",
            "The graph grew, and flatten has lost its match. Each pass is right; the order is "
            "not. Choose flatten on the left, click the Reshape, and press Why not? Then press "
            "Undo, Restore order and Step, agree to drop this step, and see how little is left.",
        ],
        {"passes": ["flatten", "lower-pack"], "order": ["lower-pack", "flatten"]},
    ),
    "conv-batch-norm": Script(
        [
            "A trained BatchNormalization multiplies each channel by scale / √(variance + ε) and "
            "adds a constant. A Conv can do both itself. Here the factors are 4/√4 = 2 and 3/√1 = "
            "3, and the weights are 1, 2 and 3, 4. Press Preview, then Step.",
            "Click the new Conv: its weights are 2, 4 and 9, 12, and it has gained a bias. The "
            "second pair stays. What would happen to the Add if that Conv's weights changed? "
            "Click the BatchNormalization and press Why not?",
        ],
        {"passes": ["fuse-batch-norm"]},
    ),
    "constant-folding": Script(
        [
            "This Sqrt reads only a constant, so it gives the same on every run. It can be "
            "computed once, now, and stored. The Div cannot, yet. Press Preview, then Step.",
            "√[4,16] is now the constant [2,4]. So the Div reads only constants: one fold has "
            "made the next. Work out its result, then press Step.",
            "The Mul's constant is [3,0.5]. The Expand also reads only constants, and yet it "
            "stays. How many numbers go into it, and how many come out? Click it and press Why "
            "not?",
        ],
        {"passes": ["fold-constants"]},
    ),
    "repeated-and-dead": Script(
        [
            "The same op on the same inputs need be computed only once. A node that feeds no "
            "output need not be computed at all. Four of these nine can go. Pick yours, then "
            "press Step.",
            "One Exp is left. Only now do the two Adds read the same tensors, though in the other "
            "order. Press Step.",
            "Nothing reads the Log, so it is dead code. Is the Abs dead too? Press Step.",
            "The Abs went with its only reader. The two Subs now read the same tensors, just as "
            "the Adds did, and yet both stay. Why? Click each and compare its inputs.",
        ],
        {"passes": ["common-subexpression"]},
    ),
    "loop": Script(
        [
            "A Loop's body is a graph that runs once a turn, and rules work inside it too. The "
            "first Mul reads the constant 1 from outside the body, so it does nothing. Press "
            "Preview, then Step.",
            "That saves a Mul on every turn. The other Mul reads gain, which starts as the very "
            "same 1, and yet it stays. What is gain on the second turn? Click that Mul, press Why "
            "not?, and follow gain to the Add.",
        ],
        {"passes": ["remove-noop-arithmetic"]},
    ),
    "openvino-ir": Script(
        [
            "An IR is an .xml of layers and a .bin of weights. Its ops have other names, but the "
            "same rules serve. This Reshape reads only constants. Press Step to fold it.",
            "The Multiply scales the channels by 2 and 10, and the weights above it are 1, 2 and "
            "3, 4. The Convolution can do that itself. Work out its new weights, then press Step.",
            "Click the first Convolution: its weights are 2, 4 and 30, 40. The second gets its "
            "weights through a Convert, which stays though it reads only a constant. Choose "
            "fold-constants, enter widen, the Convert's name, in the Search box, and press Why "
            "not? What would folding it do to the .bin?",
        ],
        {"passes": ["fold-constants", "fuse-scale"]},
    ),
    "find-the-bug-1": Script(
        [
            "An optimiser took five steps on this model, and the results changed. Press Step or "
            "Play to watch them, and pick your suspect.",
            "The claim: an Identity only hands its input on.",
            "The claim: a MaxPool can add the border itself.",
            "The claim, again: a MaxPool can add the border itself.",
            "The claim: a Conv can add the border itself.",
            "The claim: a Conv can scale and shift its own result. Have you a suspect? Press "
            "Bisect, and read the worst elements on the right. Where did their old value come "
            "from?",
        ],
        {
            "rules": [
                borrowed("remove-identity", "drop-copy"),
                pool_pads_itself,
                borrowed("pad-into-conv", "conv-pads-itself"),
                borrowed("fuse-batch-norm", "conv-scales-itself"),
            ]
        },
    ),
    "find-the-bug-2": Script(
        [
            "Five steps tidied this model. Every shape is as it was, and yet the results changed. "
            "Press Step or Play to watch them, and pick your suspect.",
            "The claim: of two Reshapes in a row, only the last matters.",
            "The claim: multiplying by one changes nothing.",
            "The claim: two Transposes in a row are one Transpose.",
            "The claim, again: two Transposes in a row are one Transpose.",
            "The claim: an Identity only hands its input on. Have you a suspect? Press Bisect, "
            "then Undo and Preview, and follow one axis through that step. What should it have "
            "written?",
        ],
        {
            "rules": [
                borrowed("merge-reshapes", "join-reshapes"),
                borrowed("remove-noop-arithmetic", "drop-times-one"),
                join_transposes,
                borrowed("remove-identity", "drop-copy"),
            ]
        },
    ),
    "outlier": Script(
        [
            "In int8, these four layers give outputs that are a quarter noise. Each box says how "
            "clean its own work is, and 6 dB is one bit. Which stands out? Read its cause on the "
            "right, and look under Weights on the left. Then press Step, which does what Keep in "
            "float does.",
            "One scale served all of dense3's weights, so the large one left the rest a few "
            "levels. In float it costs nothing. Which layer is the worst now? Keep that one too, "
            "or search for 36 dB on the left.",
        ],
        keep="dense3",
    ),
}


def layers_with_an_outlier() -> tuple[onnx.ModelProto, onnx.ModelProto, dict[str, np.ndarray]]:
    """Four dense layers, the same in int8, and the inputs on which those were calibrated."""
    random = np.random.default_rng(0)
    weights = random.uniform(-0.6, 0.6, (4, 16, 16)).round(2).astype(np.float32)
    weights[1, :, 0] = 0  # the outlier multiplies a channel that is always zero
    weights[2, 0, 0] = 36
    feeds = {"x": random.uniform(-1, 1, (64, 16)).round(2).astype(np.float32)}
    exact, rounded, arrays = "", "", {}
    source, values = "x", feeds["x"]
    for at, weight in enumerate(weights, 1):
        values = values @ weight
        scale, step = (np.float32(f"{np.abs(each).max() / 124:.2g}") for each in (weight, values))
        arrays |= {f"w{at}": weight, f"w{at}_int8": np.round(weight / scale).astype(np.int8)}
        arrays |= {f"w{at}_scale": scale, f"scale{at}": step, "zero": np.int8(0)}
        exact += f"""
            [dense{at}] sum{at} = MatMul({source}, w{at})
            [relu{at}] y{at} = Relu(sum{at})"""
        rounded += f"""
            [w{at}_dequantise] w{at}_real = DequantizeLinear(w{at}_int8, w{at}_scale, zero)
            [dense{at}] sum{at} = MatMul({source}, w{at}_real)
            [quantise{at}] stored{at} = QuantizeLinear(sum{at}, scale{at}, zero)
            [dequantise{at}] real{at} = DequantizeLinear(stored{at}, scale{at}, zero)
            [relu{at}] y{at} = Relu(real{at})"""
        source, values = f"y{at}", np.maximum(values, 0)

    def model(nodes: str) -> onnx.ModelProto:
        header = '<ir_version: 8, opset_import: ["" : 18]>'
        text = f"{header} layers (float[64,16] x) => (float[64,16] {source}) {{ {nodes} }}"
        parsed = onnx.parser.parse_model(text)
        read = {name for node in parsed.graph.node for name in node.input}
        for name in sorted(read & arrays.keys()):
            parsed.graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(arrays[name]), name)
            )
        return parsed

    return model(exact), model(rounded), feeds


def record(name: str) -> Debugger:
    """Take a lesson's steps, write its notes, and go back to its start."""
    script = SCRIPTS[name]
    if script.keep:
        original, quantised, feeds = layers_with_an_outlier()
        with accuracy(original, quantised, feeds=feeds) as found:
            found.keep(script.keep)
        debugger = found.debugger
    else:
        (model,) = (path for path in MODELS.glob(f"{name}.*") if path.suffix != ".bin")
        debugger = load(model, **script.options)
        debugger.run(keep_going=True)
    for position, text in zip(range(len(debugger.steps) + 1), script.notes, strict=True):
        debugger.note(position, text, title=None if position else LESSONS[name].title)
    debugger.reset()
    return debugger


def main() -> None:
    for name in SCRIPTS:
        record(name).save_trace(LESSONS[name].path)
    original, _, feeds = layers_with_an_outlier()
    onnx.save(original, LESSONS["outlier"].original)
    np.savez(LESSONS["outlier"].feeds, allow_pickle=False, **feeds)


if __name__ == "__main__":
    main()
