"""A script with passes of every kind, as OpenVINO's users write them."""

import os
import sys

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino import passes
from openvino.passes import AnyInput, Matcher, MatcherPass, Or, WrapType
from openvino.utils import replace_node

model = ov.Core().read_model(sys.argv[1])


class OnOp(MatcherPass):
    def __init__(self, pattern):
        super().__init__()
        self.register_matcher(Matcher(pattern, "any"), lambda m: self.rewrite(m.get_match_root()))


class SquaredRelu(OnOp):
    """It makes what it matches."""

    def __init__(self):
        super().__init__(WrapType("opset13.Relu"))

    def rewrite(self, root):
        relu = ops.relu(root.input_value(0))
        replace_node(root, ops.multiply(relu, relu, name=root.get_friendly_name()))
        return True


class ToAbs(OnOp):
    def __init__(self):
        super().__init__(Or([WrapType("opset13.Relu"), WrapType("opset13.Tanh")]))

    def rewrite(self, root):
        replace_node(root, self.register_new_node(ops.abs(root.input_value(0))))
        return True


class ToSine(OnOp):
    def __init__(self):
        super().__init__(WrapType("opset13.Abs"))

    def rewrite(self, root):
        replace_node(root, ops.sin(root.input_value(0)))
        return True


class Raises(SquaredRelu):
    def rewrite(self, root):
        replace_node(root, ops.abs(root.input_value(0)))
        return {}["missing"]


class Crashes(SquaredRelu):
    def rewrite(self, root):
        os._exit(3)


def is_single(tensor):
    return tensor.get_node().get_friendly_name() != "s2"


class Picky(OnOp):
    def __init__(self):
        operands = [WrapType("opset13.Convert", is_single), WrapType("opset13.Convolution")]
        super().__init__(WrapType("opset13.Multiply", operands))

    def rewrite(self, root):
        return False


class Twice(Picky):
    def __init__(self):
        same = AnyInput()
        OnOp.__init__(self, WrapType("opset13.Multiply", [same, same]))


class DoublesInPlace(OnOp):
    def __init__(self):
        super().__init__(WrapType("opset13.Convolution"))

    def rewrite(self, root):
        root.input_value(1).get_node().input_value(0).get_node().get_tensor_view().data[...] *= 2
        return True


class Strides(DoublesInPlace):
    def rewrite(self, root):
        root.set_attribute("strides", [2, 2])
        return True


class AddsEnds(passes.ModelPass):
    def run_on_model(self, model):
        extra = ops.parameter([], np.float32, name="extra")
        total = ops.add(model.get_results()[0].input_value(0), extra, name="total")
        total.output(0).set_names({"sum"})
        model.add_parameters([extra])
        model.add_results([ops.result(total)])
        return True


both = passes.GraphRewrite()
both.add_matcher(ToAbs())
both.add_matcher(ToSine())

manager = passes.Manager()
manager.register_pass(both)
manager.register_pass(passes.ConstantFolding())
manager.run_passes(model)
ov.save_model(model, sys.argv[2])
