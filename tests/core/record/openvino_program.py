"""Rewrites OpenVINO models in several styles, and saves each. It runs without passlens."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino._offline_transformations import apply_moc_transformations
from openvino.passes import (
    AnyInput,
    ConstantFolding,
    GraphRewrite,
    Manager,
    Matcher,
    MatcherPass,
    ModelPass,
    WrapType,
)
from openvino.utils import replace_node, replace_output_update_name

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 4)).astype(np.float32)


def weights(*shape):
    return ops.constant(RANDOM.normal(size=shape).astype(np.float32))


def floors(last):
    for at, floor in enumerate([0, 0.5, 0]):
        last = ops.maximum(ops.sin(last), np.float32(floor), name=f"floor{at}")
    return last


def model_of(name, make):
    x = ops.parameter([2, 4], np.float32, name="x")
    return ov.Model([make(x)], [x], name)


def save(model):
    ov.save_model(model, f"{model.get_friendly_name()}.xml", compress_to_fp16=False)


class ZeroFloor(MatcherPass):
    def __init__(self):
        super().__init__()
        floor = WrapType("opset13.Constant", lambda out: len(out.get_target_inputs()) == 1)

        def to_relu(matcher):
            if matcher.get_pattern_value_map()[floor].get_node().data.any():
                return False
            root = matcher.get_match_root()
            replace_node(root, ops.relu(root.input_value(0)))
            return True

        pattern = WrapType("opset13.Maximum", [AnyInput(), floor])
        self.register_matcher(Matcher(pattern, "ZeroFloor"), to_relu)


class Tidy(ModelPass):
    def run_on_model(self, model):
        for node in model.get_ordered_ops():
            if node.get_type_name() == "Abs":
                replace_output_update_name(node.output(0), node.input_value(0))
        inner, rewrite = Manager(), GraphRewrite()
        rewrite.add_matcher(ZeroFloor())
        inner.register_pass(rewrite)
        inner.run_passes(ov.Model(model))
        return True


def nested():
    def make(x):
        scaled = ops.multiply(ops.abs(ops.exp(x)), ops.negative(weights(4)))
        return ops.tanh(floors(ops.abs(ops.exp(scaled))))

    manager, model = Manager(), model_of("nested", make)
    manager.register_pass(ConstantFolding())
    manager.register_pass(Tidy())
    manager.run_passes(model)
    save(model)


def by_hand():
    model = model_of("by_hand", lambda x: ops.tanh(floors(ops.matmul(x, weights(4, 4), 0, 0))))
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Maximum":
            relu = ops.relu(node.input_value(0))
            for reader in node.output(0).get_target_inputs():
                reader.replace_source_output(relu.output(0))
            relu.friendly_name = node.friendly_name
    save(model)


def in_body():
    def make(x):
        body = model_of("body", lambda inner: ops.tanh(floors(inner)))
        body.add_results([ops.result(ops.constant(True))])
        loop = ops.loop(ops.constant(3), ops.constant(True))
        loop.set_function(body)
        loop.set_special_body_ports([-1, 1])
        loop.set_merged_input(body.get_parameters()[0], x.output(0), body.output(0))
        return loop.get_iter_value(body.output(0), -1)

    manager, model = Manager(), model_of("in_body", make)
    manager.register_pass(ZeroFloor())
    manager.run_passes(model)
    save(model)


def native():
    def make(x):
        dense = ops.add(ops.matmul(x, ops.negative(weights(4, 4)), False, False), weights(4))
        swish = ops.multiply(dense, ops.sigmoid(dense))
        leaky = ops.prelu(ops.softmax(swish, 1) - swish, np.float32([0.1]))
        scaled = ops.multiply(ops.softmax(leaky, 0), np.float32(3))
        return ops.reshape(ops.softmax(scaled, 1), np.int64([4, 2]), False)

    model = model_of("native", make)
    apply_moc_transformations(model, True)
    core = ov.Core()
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": ov.Type.f32})
    for config in ({}, {}, {"SNIPPETS_MODE": "DISABLE"}):
        compiled = core.compile_model(model, "CPU", config)
    np.savez("native.npz", x=X, y=compiled(X)[0])
    ov.serialize(model_of("later", ops.sin), "later.xml")
    save(model)


def compressed():
    x = ops.parameter([-1, 2, 64], np.float32, name="x")
    mean = ops.reduce_mean(ops.power(x, np.float32(2)), np.int64([-1]), True)
    root = ops.sqrt(ops.add(mean, np.float32(0.1)))
    normal = x * ops.power(root, np.float32(-1)) * weights(64)
    stored, zero = (
        ops.convert(ops.constant(RANDOM.integers(0, 255, shape, np.uint8)), np.float32)
        for shape in ((32, 2, 32), (32, 2, 1))
    )
    matrix = ops.reshape((stored - zero) * weights(32, 2, 1), np.int64([32, 64]), False)
    product = ops.matmul(normal, matrix, False, True)
    chosen = ops.select(ops.less(product, np.float32(0)), ops.sin(product), product)
    exact = {"EXECUTION_MODE_HINT": "ACCURACY", "SNIPPETS_MODE": "DISABLE"}
    compiled = ov.compile_model(ov.Model([chosen], [x], "compressed"), "CPU", exact)
    given = RANDOM.normal(size=(1, 2, 64)).astype(np.float32)
    np.savez("compressed.npz", x=given, y=compiled(given)[0])


for style in (nested, by_hand, in_body, native, compressed):
    style()
