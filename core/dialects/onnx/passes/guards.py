"""Checks that many ONNX rules share."""

from __future__ import annotations

from passlens.core.graph import Kind
from passlens.core.rewrite import Edit, NodeView, ValueView, no_match, refuse

RANDOM = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform"}
    | {"RandomUniformLike"}
)
WITH_BODIES = frozenset({"If", "Loop", "Scan", "SequenceMap"})


def is_computed(tensor: ValueView) -> bool:
    return tensor.producer.kind is Kind.OP


def is_training_dropout(node: NodeView) -> bool:
    """Whether a Dropout may really drop."""
    if node.graph.opset < 7:
        return not node.attr("is_test", 0)
    training = node.optional_input(2)
    return training is not None and (training.const is None or bool(training.const.any()))


def is_pure(node: NodeView) -> bool:
    """Whether the node is known to give the same results whenever it has the same inputs."""
    import onnx

    if node.kind is not Kind.OP or node.op in RANDOM or node.op in WITH_BODIES:
        return False
    if node.op == "Dropout":
        return not is_training_dropout(node)
    return not node.record.domain and onnx.defs.has(node.op)


def pass_over_if_unread(node: NodeView) -> None:
    """A node that nothing reads is no match: it is left to the clean-up."""
    if not node.is_read:
        no_match(f"nothing reads {node.name}")


def reroute(edit: Edit, old: ValueView, new: ValueView) -> None:
    """Let readers take `new`, unless saving would only put an Identity back to name an output."""
    ends = [reader for reader in old.readers if reader.kind is Kind.OUTPUT]
    if ends and old.producer.op == "Identity":
        source = new.producer
        if source.kind is Kind.INPUT:
            why = f'it joins the input "{new.name}" to the output "{ends[0].name}"'
        elif source.record.scope != ends[0].record.scope:
            why = f'a body cannot return the outer tensor "{new.name}" directly'
        elif new.is_output:
            why = f'"{new.name}" is an output already, and a tensor has only one name'
        else:
            why = ""
        if why:
            refuse(why)
    edit.replace_uses(old, new)
