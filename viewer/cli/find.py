"""`passlens find MODEL PATTERN`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import print_json, print_source, say


@takes_model_options
def find(
    options: ModelOptions,
    model: Path,
    text: Annotated[str, Argument(metavar="PATTERN", help="Such as 'Div(x, Sqrt(y))', or a rule.")],
    as_python: Annotated[
        bool, Option("--as-python", help="Print the rule as a file for --rules.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the places as JSON.")] = False,
) -> None:
    """List where a pattern or a rule matches, and where it refuses."""
    from passlens.core.debugger.rewrites import why_nowhere
    from passlens.core.rewrite.outcome import Verdict
    from passlens.core.rule_text import parse

    parse(text)  # a slip of the keys is told before a large model is read
    debugger = options.load(model)
    if as_python:
        print_source(debugger.rewrite_as_python(text))
        return
    found = debugger.find(text, refused=True)
    if as_json:
        places = [{"verdict": o.verdict, "reason": o.reason, "nodes": o.names} for o in found]
        print_json({"places": places})
        return
    for each in found:
        note = f" ({each.verdict}: {each.reason})" if each.reason else ""
        say(f"{', '.join(each.names)}{note}")
    count = sum(each.verdict is Verdict.MATCHES for each in found)
    refusals = f", {len(found) - count:,} refused" if count < len(found) else ""
    reason = "" if found else why_nowhere(debugger.graph, text)
    say(f"{count:,} match{'es' * (count != 1)}{refusals}{f': {reason}' if reason else ''}")
