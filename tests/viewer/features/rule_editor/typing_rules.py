"""A model to type rules on, and typing as a session hears it."""

from tests.viewer.driving import act

NORMS = """g (float[2,3] x, float[2,3] v, float[3] w) => (float[2,3] y) <float two = {2}> {
  [root] r = Sqrt(v)  ["<b>norm</b>"] n = Div(x, r)  [half] h = Div(n, two)
  [root2] r2 = Sqrt(w)  [norm2] n2 = Div(h, r2)  [same] i = Identity(n2)  [relu] y = Relu(i)
}"""
PATTERN = "Div(x, Sqrt(y))"
RULE = f"{PATTERN} => Mul(x, Reciprocal(Sqrt(y)))"


def type_rule(session, text):
    """A key at a time, into an empty box."""
    act(session, "write-rule")
    for end in range(len(text) + 1):
        act(session, "type-rule", text[:end])
        assert session.notice is None
