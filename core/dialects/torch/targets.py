"""What a torch node calls.

| Call                                | `domain`              | `op`     | `version` |
| `torch.ops.aten.add.Tensor`         | `aten`                | `add`    | `Tensor`  |
| `torch.ops.mylib.scale.default`     | `mylib`               | `scale`  | `default` |
| `torch.ops.higher_order.cond`       | `higher_order`        | `cond`   |           |
| `torch.nn.functional.relu`          | `torch.nn.functional` | `relu`   |           |
| `operator.add`                      | `operator`            | `add`    |           |
| `x.view(...)`                       | `Tensor`              | `view`   |           |
| a call of a `torch.nn.Linear`       | `nn`                  | `Linear` |           |
"""

METHOD = "Tensor"
LAYER = "nn"
HIGHER_ORDER = "higher_order"
