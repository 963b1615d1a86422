"""Exports small models with their results, and lists ATen's schemas. It runs where torch is."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.qkv, self.drop = nn.Embedding(5, 8), nn.Linear(8, 24), nn.Dropout(0.1)

    def forward(self, x):
        h = self.embed(x).to(torch.float32)
        h = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)
        q, k, v = (t.unflatten(-1, (2, -1)).transpose(1, 2) for t in self.qkv(h).chunk(3, -1))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return h + self.drop(mixed.transpose(1, 2).reshape(*x.shape, 8)) * 1.0


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4))
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(4, 2)
        )

    def forward(self, x):
        x = self.stem(x)
        y = self.block(x)
        y += x
        return self.head(y.relu_())


class Branches(nn.Module):
    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda t: t.sin() + t.sin(), lambda t: t.cos(), (x,))
        _, y = torch.while_loop(
            lambda i, t: i < 3, lambda i, t: (i + 1, t * 0.5 + x), (torch.zeros(()), y)
        )
        with torch.no_grad():
            return (y * 1).tanh()


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("kept", torch.zeros(4, 3))

    def forward(self, x):
        before = self.kept.clone()
        self.kept[1:3] = x.exp() + x.exp()
        y = x.clone()
        y[0] *= 2
        return (self.kept - before).sum(0) + y + x


class Many(nn.Module):
    def forward(self, x):
        whole, half = (x * 3).long(), x.half()
        return (
            *(whole / 2, whole + 1.5, whole.sum(1), whole.sqrt(), half * 2.0, half + x, x > whole),
            *(torch.stack([x, x], 1), torch.cat([x, half], -1), x.permute(2, 0, 1), x[:, 1::2]),
            *(x[0].t() @ x[1], x @ x[0, 0], x[:, :1].expand(-1, 5, -1), x.repeat(2, 1, 1, 2)),
            *(x[:1].squeeze(0), x[None].flatten(1, 2), functional.pad(x, (1, 2)), x.softmax(0)),
            *(torch.where(x > 0, x, half), x.clamp(0, 1), x.masked_fill(x > 0, 2), x.amax((0, 1))),
            *(functional.avg_pool2d(x, 2), functional.layer_norm(x, (4,)), x.type_as(half)),
        )


def export(folder, name, model, x, sizes=None):
    program = torch.export.export(model.eval(), (x,), dynamic_shapes=sizes)
    torch.export.save(program, folder / f"{name}.pt2")
    results = model(x.clone())
    results = results if isinstance(results, tuple) else (results,)
    np.savez(folder / name, x=x, **{f"result{at}": r.detach() for at, r in enumerate(results)})


def described(schema):
    tensors = [each for each in schema.arguments if "Tensor" in str(each.type) and each.alias_info]
    return {
        "arguments": [
            [a.name, "Tensor" in t, "List" in t, t.startswith("Optional"), a.has_default_value()]
            for a, t in ((a, str(a.type)) for a in schema.arguments)
        ],
        "written": [each.name for each in tensors if each.alias_info.is_write],
        "aliased": [each.name for each in tensors if any(r.alias_info for r in schema.returns)],
    }


def main(folder):
    torch.manual_seed(0)
    sizes = ({0: torch.export.Dim("batch"), 1: torch.export.Dim("seq")},)
    export(folder, "decoder", Decoder(), torch.randint(5, (2, 3)), sizes)
    export(folder, "residual", Residual(), torch.randn(2, 3, 17, 16))
    export(folder, "branches", Branches(), torch.rand(3))
    export(folder, "cache", Cache(), torch.randn(2, 3))
    export(folder, "many", Many(), torch.rand(2, 3, 4))
    dispatched = set(torch._C._dispatch_get_all_op_names())
    schemas = {
        f"aten.{each.name[6:]}.{each.overload_name or 'default'}": described(each)
        for each in torch._C._jit_get_all_schemas()
        if each.name.startswith("aten::")
        and f"{each.name}.{each.overload_name}".rstrip(".") in dispatched
    }
    (folder / "schemas.json").write_text(json.dumps(schemas))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
