from passlens.core.dialects.tensorflow.passes.waiting import Wait, awaited
from passlens.core.dialects.traits import ops_of
from passlens.core.rewrite import Edit, Match, no_match, op, refuse, require, rule


@rule(op("IdentityN", role="identities"), formats=["tensorflow"])
def remove_identity_n(m: Match, edit: Edit) -> None:
    """The readers of each result of an IdentityN take the input in its place.

    `tf.custom_gradient` leaves one after every swish. Each result waits for all the inputs, so it
    refuses if that wait orders side effects or keeps a result in a branch. Outputs keep reading it.
    """
    node = m.root
    read = [each for each in node.outputs if each.other_reader() and not each.is_output]
    if not read:
        no_match(f"no operation reads {node.name}")
    require(len(node.inputs) == len(node.outputs), "it has not as many results as inputs")
    ops_of(node).check_merge(node)
    waits = {value: Wait(value) for value in awaited(node)}
    for result in read:
        source = node.input(result.port)
        for value, wait in waits.items():
            if use := wait.use_beside([source]):
                refuse(f"waiting for {value.producer.name} {use}")
        edit.replace_uses(result, source)
