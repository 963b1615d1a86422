"""A program for `test_compile_hooks.py` to record. It needs torch."""

import contextlib

import torch
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._inductor import config
from torch._inductor import pattern_matcher as pm
from torch._inductor.compile_fx import _recursive_post_grad_passes, compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.fx_passes.post_grad import register_lowering_pattern
from torch._inductor.virtualized import V

aten = torch.ops.aten
patterns = pm.PatternMatcherPass(pass_name="mine")


def normalised(x, eps):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps)


def rms_norm(x):
    return normalised(x, 1e-6)


def by_division(x):
    return x / torch.sqrt((x * x).mean(-1, keepdim=True) + 1e-6)


def is_wide(match):
    if match.kwargs["x"].meta["val"].shape[-1] < 4:
        return False  # too narrow
    return match.kwargs["x"].meta["val"].is_floating_point()


pm.register_replacement(rms_norm, by_division, [torch.ones(2, 8)], pm.fwd_only, patterns, is_wide)
SQUARED_SINE = pm.CallFunction(aten.pow, pm.CallFunction(aten.sin, pm.Arg()), 2)


@pm.register_graph_pattern(SQUARED_SINE, pass_dict=patterns)
def sine_by_cosine(match, x):
    match.replace_by_example(lambda x: 1 + torch.cos(x) * torch.cos(x), [x])  # the bug


@register_lowering_pattern(pm.CallFunction(aten.neg, pm.CallFunction(aten.neg, pm.Arg())))
def double_negation(match, x):
    return x


class SigmoidByTanh(CustomGraphPass):
    def __call__(self, graph):
        for node in graph.find_nodes(op="call_function", target=aten.sigmoid.default):
            with graph.inserting_before(node):
                half = graph.call_function(aten.mul.Tensor, (node.args[0], 0.5))
                tanh = graph.call_function(aten.tanh.default, (half,))
                shifted = graph.call_function(aten.add.Tensor, (tanh, 1))
                result = graph.call_function(aten.mul.Tensor, (shifted, 0.5))
            node.replace_all_uses_with(result, propagate_meta=True)
            graph.erase_node(node)

    def uuid(self):
        return "1"


def without_kernels(gm, inputs, **options):
    """Inductor up to its last pass, since compiling C++ takes long."""
    with V.set_fake_mode(torch._guards.detect_fake_mode(inputs)):
        _recursive_post_grad_passes(gm, is_inference=options.get("is_inference", False))
    raise RuntimeError("no kernels")


def inductor(gm, inputs):
    return compile_fx(gm, inputs, inner_compile=without_kernels)


class Net(nn.Module):
    def forward(self, x):
        x = normalised(normalised(x, 1e-6).sigmoid(), 1e-5).sigmoid()
        shared = torch.sin(x)
        x = torch.sin(x + 1).pow(2) + torch.sin(x + 2).pow(3) + shared.pow(2) + shared.exp()
        return normalised(x[:, :2], 1e-6), torch.neg(torch.neg(x))


def drop_additions_of_zero(gm, inputs):
    for node in list(gm.graph.nodes):
        if "add" in str(node.target) and node.args[1:] == (0,):
            node.replace_all_uses_with(node.args[0])
            gm.graph.erase_node(node)
    gm.recompile()
    return gm.forward


def broken(x):
    x = (x + 0).sin()
    torch._dynamo.graph_break()
    return (x.cos() + 0).exp() + 0


def trained(x):
    return (x + 0).sin().sum()


def drop_views(gm, inputs):
    for node in gm.graph.find_nodes(op="call_method", target="view"):
        node.replace_all_uses_with(node.args[0])
        gm.graph.erase_node(node)
    return gm


def dynamic(x):
    return x.sin().view(x.shape[0], -1).cos()


def relu_of_sum(x):
    return torch.relu(torch.add(x, 1))


def is_not_first(match, graph, pattern):
    return match.placeholder_nodes[0].op != "placeholder"  # the filter


def traced(x):
    x = relu_of_sum(relu_of_sum(x))
    shared = torch.add(torch.relu(torch.mul(torch.relu(torch.add(x, 2)), 1)), 1)
    return torch.relu(shared), shared.exp()


passes = {
    "post_grad_custom_pre_pass": SigmoidByTanh(),
    "post_grad_custom_post_pass": patterns.apply,
}
with config.patch(passes), contextlib.suppress(torch._dynamo.exc.BackendCompilerFailed):
    torch.compile(Net(), backend=inductor)(torch.randn(2, 8))
torch.compile(broken, backend=drop_additions_of_zero)(torch.randn(3))
backend = aot_autograd(fw_compiler=drop_additions_of_zero)
torch.compile(trained, backend=backend)(torch.randn(3, requires_grad=True)).backward()
torch.compile(dynamic, backend=drop_views, dynamic=True)(torch.randn(3, 4))
torch.fx.subgraph_rewriter.replace_pattern_with_filters(
    torch.fx.symbolic_trace(traced), relu_of_sum, lambda x: torch.clamp(x + 1, 0), [is_not_first]
)
