"""Writes the text of small models whose weights are seeded noise."""

import numpy as np


def weights(name, *shape, dtype="float", low=0.5, high=2):
    values = (
        np.random.default_rng([*name.encode()]).uniform(low, high, shape).astype(dtype_of(dtype))
    )
    numbers = values.view(np.uint16) if dtype == "float16" else values
    sizes = f"[{','.join(map(str, shape))}]" if shape else ""
    return f"{dtype}{sizes} {name} = {{{', '.join(map(str, numbers.flat))}}}"


def number(name, value, dtype="float"):
    stored = np.float16(value).view(np.uint16) if dtype == "float16" else value
    return f"{dtype} {name} = {{{stored}}}"


def dtype_of(name):
    return {"float": np.float32, "double": np.float64, "float16": np.float16}[name]


def graph(inputs, rank, constants, *nodes, dtype="float", more=""):
    """A graph whose output is `y`, of this rank. `more` declares further outputs."""
    sizes = f"[{','.join('?' * rank)}]" if rank else ""
    outputs = ", ".join(filter(None, [f"{dtype}{sizes} y", more]))
    header = f"<{', '.join(constants)}>" if constants else ""
    return f"g ({inputs}) => ({outputs}) {header} {{ {' '.join(nodes)} }}"
