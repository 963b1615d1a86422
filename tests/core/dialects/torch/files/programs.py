"""Runs in a Python that has torch: `export FOLDER` writes programs, `compare FOLDER` tries copies.

A copy of NAME.pt2 is NAME.HOW.pt2. What each gives is printed as JSON: "equal", or why not.
"""

import json
import sys
from pathlib import Path

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import while_loop
from torch.export import Dim
from torch.utils._pytree import tree_flatten


@torch.library.custom_op("mylib::scale", mutates_args=())
def scale(x: torch.Tensor, by: float) -> torch.Tensor:
    return x * by


scale.register_fake(lambda x, by: torch.empty_like(x))


class Model(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.compute = forward
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.second.weight = self.first.weight
        table = torch.randn(6, 8)
        self.register_buffer("part", table[1:5, ::2])
        self.register_buffer("turned", table.t()[:4, :4])
        self.register_buffer("wide", torch.randn(4).expand(3, 4), persistent=False)
        self.register_buffer("brain", torch.randn(4).bfloat16())
        self.register_buffer("eight", torch.randn(4).to(torch.float8_e4m3fn))
        self.register_buffer("steps", torch.zeros(()))
        self.register_buffer("empty", torch.zeros(0, 4))
        self.plain = torch.randn(4)

    def forward(self, x):
        return self.compute(self, x)


class Nested(nn.Module):
    def forward(self, x, more, count, *, mode, missing):
        y = x * count + more["a"] if mode == "on" else x
        return {"y": y, "rest": [more["b"], y, None, 3], "rows": x.shape[0] * 2}


def weights(m, x):
    y = m.second(m.first(x)) @ m.part @ m.turned + m.wide.sum(0) + m.plain * 2
    return torch.cat([y + m.brain.float() + m.eight.float(), m.empty])


def cond(m, x):
    def yes(x):
        return (x + torch.ones(4) * 2).reshape(x.shape[0], 4)

    return torch.cond(x.sum() > 0, yes, lambda x: m.first(x), (x,))


def loop(m, x):
    def turn(i, x):
        return i + 1, x.sin() * torch.full((4,), 3.0)

    return while_loop(lambda i, x: i < 3, turn, (torch.tensor(0), x))[1]


def mapped(m, x):
    return map_rows(lambda row, y: row * y + torch.arange(4), x, m.plain)


def no_grad(m, x):
    with torch.no_grad():
        y = m.first(x) + torch.ones(4).exp()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        return m.second(y)


def mutation(m, x):
    before = m.steps * 2
    m.steps.add_(1)
    x.mul_(2)
    return x + m.steps + before


def data_dependent(m, x):
    found = (x > 0).nonzero()
    torch._check(found.shape[0] > 0)
    size = found.shape[0]
    return found + 1, torch.zeros(size + 1), x * x.sum().item(), x * x.long().min().item()


def arguments(m, x):
    top, where = x.topk(2)
    (whole,) = x.split(4, 1)
    y = whole[:, torch.tensor([0, 2])].masked_fill(top > 1, -torch.inf).clamp(min=-9.0)
    z = nn.functional.interpolate(x[None, None], scale_factor=2.0)
    z = z.contiguous(memory_format=torch.channels_last).to(torch.float64)
    return y, where, z, x * 2j, torch.einsum("ij->j", x), scale(x, 1.5), x.view(-1)[::3]


def halves(m, x):
    return (x.reshape(x.shape[0] // 2, 8) + 1).flatten()[: x.shape[0]]


def inputs(name, rows=6):
    torch.manual_seed(rows)
    x = torch.randn(rows, 4).abs() if name == "cond" and rows == 6 else torch.randn(rows, 4) - 0.5
    if name == "nested":
        return (x, {"a": x + 1, "b": torch.randn(2)}, 3), {"mode": "on", "missing": None}
    return (x,), {}


def export(folder):
    rows = Dim("rows", min=4, max=64)
    for each in (
        weights,
        cond,
        loop,
        mapped,
        no_grad,
        mutation,
        Nested,
        data_dependent,
        arguments,
        halves,
    ):
        name = each.__name__.lower()
        args, named = inputs(name)
        shapes = torch.export.ShapesCollection()
        if each in (weights, cond, halves, Nested):
            shapes[args[0]] = {0: 2 * Dim("half", min=2) if each is halves else rows}
        if each is Nested:
            shapes[args[1]["a"]] = {0: rows}
        model = Nested() if each is Nested else Model(each)
        program = torch.export.export(model, args, named, dynamic_shapes=shapes)
        torch.export.save(program, folder / f"{name}.pt2")
        if each in (mutation, no_grad):
            torch.export.save(program.run_decompositions(), folder / f"{name}_core.pt2")
    torch.save(nn.Linear(2, 2).state_dict(), folder / "state.pth")
    torch.jit.save(torch.jit.trace(nn.Linear(2, 2), torch.ones(2)), folder / "script.pt")


def results(path, rows):
    """Two calls, and the inputs after them, so that what is written to shows."""
    module = torch.export.load(path).module()
    args, named = inputs(path.name.split(".")[0], rows)
    return [module(*args, **named), module(*args, **named), args]


def compare(folder):
    names = "weights", "head", "tail"
    whole, head, tail = (torch.export.load(folder / f"{name}.pt2").module() for name in names)
    x = torch.randn(5, 4)
    yield "halves", "equal" if torch.equal(whole(x), tail(head(x))) else "they differ"
    for copy in sorted(folder.glob("*.*.pt2")):
        name, how, _ = copy.name.split(".")
        try:
            for rows in (
                (6, 8) if name in ("weights", "cond", "halves") and how != "fixed" else (6,)
            ):
                (ours, form), (theirs, wanted) = (
                    tree_flatten(results(path, rows)) for path in (copy, folder / f"{name}.pt2")
                )
                assert form == wanted, f"it returns {form}"
                for a, b in zip(ours, theirs, strict=True):
                    if isinstance(b, torch.Tensor):
                        torch.testing.assert_close(a, b)
                    else:
                        assert a == b, f"{a} is not {b}"
            yield copy.stem, "equal"
        except Exception as error:
            yield copy.stem, f"{type(error).__name__}: {str(error)[-600:]}"


if __name__ == "__main__":
    sys.stdout.write(json.dumps(dict(globals()[sys.argv[1]](Path(sys.argv[2])) or ())))
