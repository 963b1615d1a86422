"""Rules with the faults that optimisers really have, each with a model that shows the fault."""

import numpy as np

from passlens import const, op, rule, value

WRONG = {}


def wrong(pattern, model, at):
    def register(function):
        built = rule(pattern, phase="back")(function)
        WRONG[built.name] = built, model, at
        return built

    return register


def bypass(m, edit):
    edit.replace_uses(m.root, m.root.input())


@wrong(
    op("Reshape", None, op("Concat", op("Gather", op("Shape")), const(-1))),
    """g (float[N,4,2] x, float[N,2] z) => (float[A,B] y) <int64[1] i = {1}, int64[1] m = {-1}> {
        s = Shape(z)  n = Gather(s, i)  t = Concat<axis=0>(n, m)  y = Reshape(x, t) }""",
    "y",
)
def flatten_of_any_dimension(m, edit):
    edit.set_input(m.root, 1, edit.constant([0, -1]))


@wrong(
    op("Squeeze", None, const(where=lambda axes: len(axes.ints) == 2)),
    "g (float[1,5,1,1] x) => (float[5,1] y) <int64[2] a = {0, 2}> { y = Squeeze(x, a) }",
    "y",
)
def squeeze_by_count(m, edit):
    edit.replace(m.root, "Reshape", m.root.input(), edit.constant([0, -1]))


@wrong(
    op("Transpose", op("Resize", op("Transpose", value("x")), role="resize")),
    """g (float[1,2,3,3] x) => (float[1,2,6,6] y) <float[4] s = {1, 2, 2, 1}> {
        a = Transpose<perm=[0,3,2,1]>(x)  b = Resize(a, "", s)
        y = Transpose<perm=[0,3,1,2]>(b) }""",
    "y",
)
def resize_between_any_transposes(m, edit):
    edit.replace(m.root, "Resize", m.x, None, edit.constant([1.0, 1.0, 2.0, 2.0]))


@wrong(
    op("MaxPool", op("Pad", value("x"))),
    """g (float[1,1,4,4] x) => (float[1,1,4,4] y) <int64[8] p = {0,0,1,1,0,0,1,1}> {
        a = Pad(x, p)  y = MaxPool<kernel_shape=[3,3]>(a) }""",
    "y",
)
def pad_into_maxpool(m, edit):
    edit.replace(m.root, "MaxPool", m.x, pads=[1, 1, 1, 1], **m.root.attrs)


@wrong(
    op("Add", None, const(where=lambda c: np.allclose(c.const, 0))),
    """g (float[8] x) => (float[8] y) <float e = {1e-9}> {
        r = Relu(x)  a = Add(r, e)  y = Log(a) }""",
    "a",
)
def drop_epsilon(m, edit):
    bypass(m, edit)


@wrong(
    op("Add", op("Sqrt"), const(where=lambda c: np.allclose(c.const, 0))),
    """g (float[N,8] x) => (float[N,8] y) <float e = {1e-9}, int64[1] last = {1}> {
        s = ReduceSumSquare(x, last)  n = Sqrt(s)  a = Add(n, e)  y = Div(x, a) }""",
    "a",
)
def drop_epsilon_of_a_norm(m, edit):
    bypass(m, edit)


@wrong(
    op("Transpose", op("Transpose", value("x"), role="first")),
    """g (float[3,3,3] x) => (float[3,3,3] y) {
        a = Transpose<perm=[1,0,2]>(x)  y = Transpose<perm=[0,2,1]>(a) }""",
    "y",
)
def transposes_backwards(m, edit):
    perm = [m.root.attr("perm")[axis] for axis in m.first.attr("perm")]
    edit.replace(m.root, "Transpose", m.x, perm=perm)


@wrong(op("Flatten"), "g (float[N,2,3] x) => (float[N,6] y) { y = Flatten(x) }", "y")
def hard_coded_batch(m, edit):
    edit.replace(m.root, "Reshape", m.root.input(), edit.constant([1, -1]))


@wrong(op("Abs"), "g (float[6] x) => (float[6] y) { y = Abs(x) }", "y")
def inputs_are_positive(m, edit):
    bypass(m, edit)


@wrong(
    op("Cast", op("Cast", value("x"))),
    "g (float[6] x) => (float[6] y) { a = Cast<to=6>(x)  y = Cast<to=1>(a) }",
    "y",
)
def casts_cancel(m, edit):
    edit.replace_uses(m.root, m.x)


@wrong(op("Cast"), "g (float[6] x) => (double[6] y) { y = Cast<to=11>(x) }", "y")
def widening_is_free(m, edit):
    bypass(m, edit)


@wrong(op("Div", value("x"), value("x")), "g (float[6] x) => (float[6] y) { y = Div(x, x) }", "y")
def x_over_x_is_one(m, edit):
    edit.replace_uses(m.root, edit.constant(np.ones(6, "f4")))


@wrong(
    op("Sub", op("RandomUniformLike", role="a"), op("RandomUniformLike", role="b")),
    """g (float[6] x) => (float[6] y) {
        a = RandomUniformLike(x)  b = RandomUniformLike(x)  y = Sub(a, b) }""",
    "y",
)
def merge_random_draws(m, edit):
    edit.replace_uses(m.b, m.a)


@wrong(
    op("BatchNormalization", attrs={"epsilon": 1e-3}),
    """g (float[2,2,3] x) => (float[2,2,3] y) <float[2] one = {1, 1}, float[2] zero = {0, 0}> {
        y = BatchNormalization<epsilon=1e-3>(x, one, zero, zero, one) }""",
    "y",
)
def default_epsilon(m, edit):
    edit.set_attrs(m.root, epsilon=None)


@wrong(
    op("Relu", op("Sin", role="sin")),
    "g (float[6] x) => (float[6] y, float[6] z) { s = Sin(x)  y = Relu(s)  z = Neg(s) }",
    "y",
)
def forget_the_second_reader(m, edit):
    edit.replace_uses(m.sin, edit.add("Relu", m.sin))
    edit.replace_uses(m.root, edit.add("Abs", edit.add("Relu", m.sin)))


@wrong(
    op("Softplus"),
    """g (float[6] x, bool c) => (float[6] y) { a = Sin(x)  y = If(c) <
        then_branch = t () => (float[6] p) { p = Neg(a) },
        else_branch = e () => (float[6] q) { q = Softplus(x) }> }""",
    "q",
)
def wrong_in_a_branch(m, edit):
    edit.replace(m.root, "Relu", m.root.input())


@wrong(
    op("Sub", value("a"), value("b")),
    """g (float[6] x) => (float[6] y) <int64 n = {3}, bool go = {1}> { y = Loop(n, go, x) <
        body = b (int64 i, bool more, float[6] sum) => (bool more, float[6] next) {
            next = Sub(sum, x) }> }""",
    "next",
)
def wrong_in_a_later_iteration(m, edit):
    edit.replace(m.root, "Add", m.a, edit.add("Neg", m.a))


@wrong(op("Sin"), "g (float[6] x) => (float[6] y) { u = acme.Mystery(x)  y = Sin(u) }", "y")
def wrong_below_a_custom_op(m, edit):
    edit.replace(m.root, "Cos", m.root.input())


@wrong(op("Sin"), "g (float[6] x) => (float[6] y) { y = Sin(x) }", "y")
def invalid_result(m, edit):
    edit.replace(m.root, "Reshape", m.root.input(), edit.constant([4]))
