from passlens.core.passes.cleaning.bypassing import remove_noop
from passlens.core.rewrite import Edit, Match, op, require, rule


@rule(op(["PreventGradient", "StopGradient"], role="stop"), formats=["tensorflow"])
def remove_stop_gradient(m: Match, edit: Edit) -> None:
    """A StopGradient or a PreventGradient hands its input on, so its readers take that input.

    Keras leaves one in every layer norm. All values stay the same, but not the gradients that you
    add after importing the graph; leave this pass out to keep those. One in a function
    stays, since the graph may take that function's gradient as it runs.
    """
    stop = m.root
    require(stop.scope is None, f"{stop.name} is in a function, whose gradient may be taken")
    require(not stop.output.is_output, f"{stop.name} is an output, which is fetched by its name")
    remove_noop(edit, stop, stop.input())
