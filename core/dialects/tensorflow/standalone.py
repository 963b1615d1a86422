"""How a reproducer's script runs a model. The function is copied into it, so it stands alone."""

from pathlib import Path
from typing import Any


def run_model(path: Path, feeds: dict[str, Any], count: int) -> list[Any]:
    import tensorflow as tf

    v1 = tf.compat.v1
    config = v1.ConfigProto(device_count={"GPU": 0})
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        results = [f"result_{at}:0" for at in range(count)]
        return list(session.run(results, {f"{name}:0": array for name, array in feeds.items()}))
