"""Folds a multiplication by one number into the weights of the convolution before it."""

import numpy as np
import openvino.opset13 as ops
from openvino.passes import AnyInput, Matcher, MatcherPass, Optional, WrapType
from openvino.utils import replace_node


class ScaleIntoWeights(MatcherPass):
    def __init__(self):
        super().__init__()
        data, weights = AnyInput(), WrapType("opset13.Constant")
        conv = WrapType("opset13.Convolution", [data, weights])
        factor = WrapType("opset13.Constant")
        scaled = WrapType("opset13.Multiply", [conv, Optional(["opset13.Convert"], factor)])

        def fold(matcher):
            found = matcher.get_pattern_value_map()
            scale = found[factor].get_node().get_data().astype(np.float32)
            if scale.size != 1:
                return False
            old = found[conv].get_node()
            values = found[weights].get_node().get_data().astype(np.float32) * scale.item()
            new = ops.convolution(found[data], ops.constant(values), **old.get_attributes())
            new.set_friendly_name(old.get_friendly_name())
            replace_node(matcher.get_match_root(), new)
            return True

        self.register_matcher(Matcher(scaled, "ScaleIntoWeights"), fold)
