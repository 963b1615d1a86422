"""How a reproducer's script runs a model. The function is copied into it, so it stands alone."""

from pathlib import Path
from typing import Any


def run_model(path: Path, feeds: dict[str, Any], count: int) -> list[Any]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    inputs = [each["index"] for each in interpreter.get_input_details()]
    for at, array in enumerate(feeds.values()):
        interpreter.resize_tensor_input(inputs[at], array.shape)
    interpreter.allocate_tensors()
    for at, array in enumerate(feeds.values()):
        interpreter.set_tensor(inputs[at], array)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]
