"""The attributes of standard operators that name one of a few choices."""

from __future__ import annotations

from passlens.core.inference.call import Call

_AUTO_PAD = {"auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID"}
_RECURRENT = {
    "direction": "forward reverse bidirectional",
    "activations": "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu "
    "Softsign Softplus",
}
_ROUNDING = {"round_mode": "up down nearest"}
_SCATTER = {"reduction": "none add mul max min mean"}
_BLOCKS = {"mode": "DCR CRD"}
_GELU = {"approximate": "none tanh"}
_LOSS = {"reduction": "none sum mean"}

CHOICES: dict[str, dict[str, str]] = {
    **dict.fromkeys(["AveragePool", "LpPool", "MaxPool"], _AUTO_PAD),
    **dict.fromkeys(["Conv", "ConvInteger", "ConvTranspose", "QLinearConv"], _AUTO_PAD),
    **dict.fromkeys(["GRU", "LSTM", "RNN"], _RECURRENT),
    **dict.fromkeys(["Cast", "CastLike"], _ROUNDING),
    **dict.fromkeys(["ScatterElements", "ScatterND"], _SCATTER),
    **dict.fromkeys(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"], _LOSS),
    **dict.fromkeys(["DepthToSpace", "SpaceToDepth"], _BLOCKS),
    **dict.fromkeys(["GeGLU", "Gelu"], _GELU),
    "BitShift": {"direction": "LEFT RIGHT"},
    "CausalConvWithState": {"activation": "none silu swish"},
    "GridSample": {"mode": "linear nearest cubic", "padding_mode": "zeros border reflection"},
    "ImageDecoder": {"pixel_format": "RGB BGR Grayscale"},
    "LinearAttention": {"update_rule": "linear gated delta gated_delta"},
    "Pad": {"mode": "constant reflect edge wrap"},
    "Resize": {
        "mode": "nearest linear cubic",
        "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
        "coordinate_transformation_mode": "half_pixel half_pixel_symmetric pytorch_half_pixel "
        "align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize",
        "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    },
    "RoiAlign": {
        "mode": "avg max",
        "coordinate_transformation_mode": "half_pixel output_half_pixel",
    },
    "StringNormalizer": {"case_change_action": "LOWER UPPER NONE"},
    "TensorScatter": {"mode": "linear circular"},
    "TfIdfVectorizer": {"mode": "TF IDF TFIDF"},
    "Upsample": {"mode": "nearest linear"},
}
"""A choice that a later opset added counts in earlier ones too, as it does in onnxruntime."""

_RENAMED = {
    ("GridSample", "mode"): (20, "bilinear nearest bicubic"),
    ("Upsample", "mode"): (7, "nearest bilinear"),
}
"""The choices before an opset."""


def choice_error(call: Call) -> str:
    node = call.node
    for name, listed in CHOICES.get(node.full_op, {}).items():
        since, older = _RENAMED.get((node.op, name), (0, ""))
        choices = (older if call.info.opsets.get("", 0) < since else listed).split()
        given = node.attrs.get(name, ())
        for word in given if isinstance(given, tuple) else (given,):
            if not _is_among(word, choices, name):
                return f'{name} cannot be "{word}"; the choices are {", ".join(choices)}'
    return ""


def _is_among(word: object, choices: list[str], attribute: str) -> bool:
    """onnxruntime takes an activation in any case, and an empty auto_pad."""
    if attribute == "activations":
        return str(word).lower() in map(str.lower, choices)
    return word in choices or (attribute, word) == ("auto_pad", "")
