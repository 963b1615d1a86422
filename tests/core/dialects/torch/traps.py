"""Graphs with a step that looks harmless. A name that starts with `gone` is all that may go."""

X = "x = float32[4, 4]; "
CASES = {
    "no-ops": X
    + """a = aten.mm(self=x, mat2=x); gone0 = aten.cat(tensors=[a])
    gone1 = aten.clone(self=gone0); gone2 = aten.detach(self=gone1)
    gone3 = aten.dropout(input=gone2, p=0.5, train=False); gone4 = aten.alias(self=gone3)
    gone5 = aten.to.dtype(self=gone4, dtype=torch.float32)
    gone6 = aten.view(self=gone5, size=[4, -1]); gone7 = aten.mul.Tensor(self=gone6, other=1)
    gone8 = aten.transpose.int(self=gone7, dim0=1, dim1=-1)
    gone9 = aten.expand(self=gone8, size=[-1, 4])
    gone10 = aten.slice.Tensor(self=gone9, dim=0, start=0, end=9); y = aten.sin(self=gone10)
    return y""",
    "python no-ops": X
    + """gone1 = F.dropout(x, p=0.5, training=False, inplace=False)
    gone2 = Tensor.view(gone1, 4, 4)
    gone3 = operator.add(gone2, 0); gone4 = Tensor.permute(gone3, 0, 1); y = torch.sin(gone4)
    return y""",
    "repeat": X + "a = aten.exp(self=x); gone = aten.exp(self=x); y = torch.mul(a, gone); return y",
    "fold": X
    + """w = ramp[4]; gone1 = aten.add.Tensor(self=w, other=1e-5); gone2 = aten.rsqrt(self=gone1)
    y = aten.mul.Tensor(self=x, other=gone2); return y""",
    "dead write": X + "gone1 = aten.exp(self=x); gone2 = aten.relu_(self=gone1); return x",
    "alias among writes that nothing else sees": X
    + """a = aten.exp(self=x); w = aten.relu_(self=a)
    gone = aten.dropout(input=w, p=0.5, train=False); y = aten.tanh_(self=gone); return y""",
    "alias whose shape is written": X
    + """a = aten.exp(self=x); v = aten.alias(self=a); w = aten.t_(self=v); y = torch.sub(a, w)
    return y""",
    "dropout that trains": X
    + "a = aten.dropout(input=x, p=0.5, train=True); y = aten.sin(self=a); return y",
    "dropout by default": X + "a = F.dropout(x); y = aten.sin(self=a); return y",
    "two draws": X
    + "a = aten.rand_like(self=x); b = aten.rand_like(self=x); y = torch.sub(a, b); return y",
    "copy that is written": X
    + "a = aten.clone(self=x); b = aten.relu_(self=a); y = torch.add(b, x); return y",
    "copy written through a view": X
    + """a = aten.clone(self=x); v = aten.select.int(self=a, dim=0, index=1)
    w = aten.mul_.Tensor(self=v, other=3); y = torch.add(a, x); return y""",
    "copy of what is written": X
    + "a = aten.clone(self=x); w = aten.relu_(self=x); y = aten.sin(self=a); return y",
    "repeat across a write": X
    + """a = aten.exp(self=x); v = aten.t(self=x); w = aten.relu_(self=v); b = aten.exp(self=x)
    y = torch.sub(a, b); return y""",
    "repeat that is written": X
    + """a = aten.exp(self=x); b = aten.exp(self=x); w = operator.iadd(b, 1); y = torch.mul(a, w)
    return y""",
    "buffer that counts": X
    + """c = zeros[4]; w = aten.add_.Tensor(self=c, other=2); a = aten.add.Tensor(self=x, other=c)
    b = aten.neg(self=c); y = torch.mul(a, b); return y""",
    "equal buffers": "x = float32[65]; p = ones[65]; q = ones[65]; w = Tensor.add_(q, x)\n"
    "y = torch.mul(p, x); return y",
    "folded tensor that is written": X
    + "c = ramp[4, 4]; a = aten.neg(self=c); w = Tensor.add_(a, x); return w",
    "output would be a view of an input": X
    + "a = aten.clone(self=x); y = aten.t(self=a); return y",
    "outputs would share": X
    + "a = aten.exp(self=x); b = aten.exp(self=x); y = aten.t(self=b); return a, y",
    "output would be stored": X + "c = ramp[4]; y = aten.neg(self=c); return y",
    "view needs the copy": X
    + """t = aten.t(self=x); a = aten.contiguous(self=t); s = aten.sin(self=a)
    y = aten.view(self=s, size=[16]); return y""",
    "view needs the product": X
    + """s = aten.slice.Tensor(self=x, dim=1, start=0, end=2); a = aten.mul.Tensor(self=s, other=1)
    v = aten.view(self=a, size=[8]); y = aten.sin(self=v); return y""",
    "strides decide what a write reaches": X
    + """t = aten.t(self=x); a = aten.contiguous(self=t); s = aten.sin(self=a)
    r = aten.reshape(self=s, shape=[16]); w = aten.relu_(self=r); y = aten.mm(self=s, mat2=s)
    return y""",
    "device by number": X + "a = Tensor.to(x, 0); y = aten.sin(self=a); return y",
    "promotion": "x = int64[4]; a = aten.mul.Tensor(self=x, other=1.0); y = torch.neg(a); return y",
    "true division": "x = int64[4]; a = aten.div.Tensor(self=x, other=1); y = torch.neg(a); "
    "return y",
    "rounding": X
    + "a = aten.div.Tensor_mode(self=x, other=1, rounding_mode='floor'); y = torch.neg(a); "
    "return y",
    "alpha": X
    + "z = zeros[4]; a = aten.add.Tensor(self=z, other=x, alpha=2); y = torch.neg(a); return y",
    "zero minus": X + "a = operator.sub(0, x); y = torch.neg(a); return y",
    "bits as another type": X
    + "a = aten.view.dtype(self=x, dtype=torch.int32); y = aten.neg(self=a); return y",
    "square transpose": X + "a = torch.transpose(x, 0, 1); y = aten.sin(self=a); return y",
    "another device": X + "a = Tensor.to(x, 'cuda'); y = aten.sin(self=a); return y",
    "assert": X
    + "c = aten._assert_tensor_metadata(a=x, dtype=torch.float32); y = torch.sin(x); return y",
    "in place by keyword": X + "a = F.relu(x, inplace=True); y = aten.sin(self=x); return y",
}
