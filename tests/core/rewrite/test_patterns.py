import pytest

from passlens.core.rewrite import const, either, op, optional, require, rule, value
from tests.onnx_models import debugger_from_text


def found(pattern, body, check=lambda m: None):
    """The roles of each match, by node name."""

    @rule(pattern)
    def probe(m, edit):
        check(m)
        edit.set_attrs(m.root, seen=1)

    debugger = debugger_from_text(
        "g (float[4] x, float[4] z) => (float[N] y) <float two = {2}, float tenth = {0.1}> "
        f"{{ {body} }}",
        own=[probe],
    )
    return [
        {role: debugger.graph[node].label for role, node in match.roles.items()}
        for match in debugger.matches("probe")
    ]


def test_inputs_match_in_either_order_only_when_asked():
    body = "r = Relu(x)  y = Mul(two, r)"
    inputs = op("Relu", role="relu"), const(2)
    assert found(op("Mul", *inputs), body) == []
    assert found(op("Mul", *inputs, either_order=True), body) == [{"relu": "r"}]


def test_the_other_order_is_tried_when_the_rule_refuses_the_first():
    pattern = op("Add", value("a"), value("b"), either_order=True)
    matches = found(pattern, "y = Add(x, z)", lambda m: require(m.a.name == "z", "no"))
    assert matches == [{"a": "z", "b": "x"}]


@pytest.mark.parametrize(
    ("body", "roles"),
    [
        ("r = Relu(x)  c = Cast<to=1>(r)  y = Tanh(c)", {"cast": "c", "relu": "r"}),
        ("r = Relu(x)  y = Tanh(r)", {"relu": "r"}),
    ],
)
def test_an_optional_node_may_be_absent(body, roles):
    pattern = op("Tanh", optional(op("Cast", op("Relu", role="relu"), role="cast")))
    absent = "cast" not in roles
    assert found(pattern, body, lambda m: require((m.cast is None) == absent, "no")) == [roles]


def test_alternatives():
    pattern = op("Neg", either(op("Relu", role="a"), op(["Tanh", "Exp"], role="b")))
    body = "r = Relu(x) e = Exp(x) s = Sin(x) n = Neg(r) o = Neg(e) p = Neg(s) y = Sum(n, o, p)"
    assert found(pattern, body) == [{"a": "r"}, {"b": "e"}]


def test_a_role_used_twice_is_one_tensor():
    pattern = op("Mul", value("x"), op("Sigmoid", value("x")))
    assert found(pattern, "s = Sigmoid(x)  y = Mul(x, s)") == [{"x": "x"}]
    assert found(pattern, "s = Sigmoid(z)  y = Mul(x, s)") == []


def test_ports_of_a_node_with_several_outputs():
    split = op("Split", role="split")
    pattern = op("Sub", split.output(1), split.output(0))
    assert found(pattern, "a, b = Split<num_outputs=2>(x)  y = Sub(b, a)") == [{"split": "a"}]
    assert found(pattern, "a, b = Split<num_outputs=2>(x)  y = Sub(a, b)") == []


def test_floats_are_compared_in_the_precision_of_the_file():
    assert found(op("Elu", attrs={"alpha": 0.1}), "y = Elu<alpha=0.1>(x)") == [{}]
    assert found(op("Elu", attrs={"alpha": 0.2}), "y = Elu<alpha=0.1>(x)") == []
    assert found(op("Mul", None, const(0.1)), "y = Mul(x, tenth)") == [{}]


def test_an_op_of_another_domain_is_not_the_standard_one():
    assert found(op("Relu"), "y = vendor.Relu(x)") == []
    assert found(op("vendor.Relu"), "y = vendor.Relu(x)") == [{}]
