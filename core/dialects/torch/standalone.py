"""How a reproducer's script runs a model. The function is copied into it, so it stands alone."""

from pathlib import Path
from typing import Any

import numpy as np


def run_model(path: Path, feeds: dict[str, Any], count: int) -> list[Any]:
    import torch

    def tensor(array: Any) -> Any:
        if array.dtype == "V2":  # how numpy stores bfloat16
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array)

    def plain(result: Any) -> Any:
        if not isinstance(result, torch.Tensor):
            return result
        return (result.float() if result.dtype == torch.bfloat16 else result).detach().numpy()

    results = torch.export.load(path).module()(*map(tensor, feeds.values()))
    return [*map(plain, results if isinstance(results, (list, tuple)) else [results])]
