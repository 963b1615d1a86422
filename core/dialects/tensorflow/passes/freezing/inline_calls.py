from passlens.core.rewrite import Edit, Match, op, rule


@rule(
    op(["PartitionedCall", "StatefulPartitionedCall"], role="call"),
    phase="front",
    formats=["tensorflow"],
)
def inline_calls(m: Match, edit: Edit) -> None:
    """Replaces a call in the main graph by the nodes of its function.

    Other passes can then work across the call. What the function does besides giving its results,
    such as a write or an assertion, is still waited for. The function goes with its last call.
    It refuses a function that calls itself or is marked `_noinline`, and a call inside a
    TensorFlow 1 branch or loop.
    """
    from passlens.core.dialects.tensorflow.passes.freezing.inlining import inline

    inline(m.root, edit)
