"""`passlens lineage MODEL --node NAME`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import say, with_progress


@takes_model_options
def lineage(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model to run the passes on.")],
    node: Annotated[str, Option(metavar="NAME", help="A node from before, during or after.")],
) -> None:
    """Run the passes, and say which steps made, changed and removed a node."""
    from passlens.core.debugger import internals

    debugger = options.load(model)
    for _ in with_progress(debugger, internals(debugger).scheduler.running(keep_going=True)):
        pass
    found, steps = debugger.lineage(node), debugger.steps
    say(f"{found.node.label}: {found.node.op}")
    if found.made_by is None:
        say("in the original model")
    else:
        say(f"made by step {found.made_by}, {steps[found.made_by - 1]}")
        say(f"from {', '.join(origin.label for origin in found.origins)}")
    for number in found.changed_by:
        say(f"changed by step {number}, {steps[number - 1]}")
    if found.removed_by is not None:
        say(f"removed by step {found.removed_by}, {steps[found.removed_by - 1]}")
