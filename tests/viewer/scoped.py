"""A model whose names have scopes."""

from itertools import product
from pathlib import Path

HEADER = '<ir_version: 8, opset_import: ["" : 18]>'


def layers(folder: Path, count: int) -> Path:
    """Each layer has the scopes `up` and `down`, and each of those an Identity to remove."""
    steps = list(product(range(count), ("up", "down"), ("Neg", "Identity", "Tanh")))
    nodes = "\n".join(
        f'["/net/layer.{layer}/{half}/{op}"] t{at + 1} = {op}(t{at})'
        for at, (layer, half, op) in enumerate(steps)
    )
    path = folder / "layers.onnxtxt"
    path.write_text(f"{HEADER} g (float[2] t0) => (float[2] t{len(steps)}) {{ {nodes} }}")
    return path
