"""`passlens blocks MODEL --pass NAME`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import print_json, print_table, say


@takes_model_options
def blocks(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model or trace to ask about.")],
    pass_name: Annotated[str, Option("--pass", metavar="NAME", help="The pass.")],
    limit: Annotated[int, Option(metavar="N", min=0, help="How many odd places to explain.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Run the passes, and show in which repeated blocks one fired, and why not in the others."""
    from passlens.core.blocks.strip import counts_text
    from passlens.core.blocks.tally import original_blocks
    from passlens.core.debugger import internals

    debugger = options.load(model)
    parts, name = internals(debugger), debugger.pipeline[pass_name].name
    if parts.history.steps:
        debugger.jump(len(parts.history.steps))
    else:
        debugger.run(keep_going=True)
    found = debugger.across_blocks(name, limit)
    if as_json:
        print_json(found.as_json())
        return
    if not found.strips:
        if original_blocks(parts).families:
            say(f"{name}: {parts.finders.obstacle(name) or 'no match in any repeated block'}")
        else:
            say("the model's scopes show no repeated blocks")
        return
    cells = (cell for strip in found.strips for cell in strip.cells)
    print_table(["block", name], [(cell.block.name, counts_text(cell.counts)) for cell in cells])
    for each in found.contrasts:
        say("")
        say(f"{each.site.where}: {each.site.state.words}: {each.reason}")
        for difference in each.differences:
            if difference.text != each.reason:
                say(f"  unlike {each.peer.block.name}: {difference}")
    if more := sum(len(strip.odd) for strip in found.strips) - len(found.contrasts):
        say(f"odd places not shown: {more:,}; raise --limit to see them")
