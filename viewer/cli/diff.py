"""`passlens diff BEFORE AFTER`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.run import refuse_faults
from passlens.viewer.cli.terminal import counting, print_json, say

if TYPE_CHECKING:
    from passlens.core.debugger.comparing import Comparison

_NAMES_SHOWN = 20


@takes_model_options
def diff(
    options: ModelOptions,
    before: Annotated[Path, Argument(help="The original model.")],
    after: Annotated[Path, Argument(help="The model to compare it with.")],
    verify: Annotated[
        bool, Option("--verify", help="Name the first node whose result differs.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every name.")] = False,
) -> None:
    """List the nodes in which two models differ."""
    from passlens.core.debugger.comparing import compare

    debugger = options.load(before, against=after)
    if verify:
        refuse_faults(debugger, before)
    with counting("checking", lambda: len(debugger.steps)) as advance:
        found = compare(debugger, verify, advance)
    if as_json:
        print_json(found.as_json(), indent=1)
    else:
        _describe(found)
    raise Exit(1 if found.bisection and found.bisection.differs else 0)


def _describe(found: Comparison) -> None:
    differing = found.nodes
    lists = {"removed": differing.removed, "added": differing.added, "changed": differing.changed}
    counts = ", ".join(f"{len(nodes):,} {what}" for what, nodes in lists.items())
    say(counts if found else "no change")
    for sign, nodes in zip("-+~", lists.values(), strict=True):
        for node in nodes[:_NAMES_SHOWN]:
            say(f"{sign} {node.label} ({node.full_op})")
        if len(nodes) > _NAMES_SHOWN:
            say(f"{sign} and {len(nodes) - _NAMES_SHOWN:,} more")
    # A weight that changed in a few elements is the one to look at, among many that were scaled.
    weights = sorted(found.weights, key=lambda each: not each.where)
    for weight in weights[:_NAMES_SHOWN]:
        say(f"weight {weight}")
    if len(weights) > _NAMES_SHOWN:
        say(f"and {len(weights) - _NAMES_SHOWN:,} more weights")
    for note in found.notes:
        say(f"also changed: {note}")
    if found.first_difference is not None:
        say(f"first difference: {found.first_difference}")
    if found.bisection is not None:
        say(found.bisection.summary)
