"""`passlens passes [MODEL]`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from passlens.core.wording import counted
from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import print_table, say


@takes_model_options
def passes(
    options: ModelOptions,
    model: Annotated[Path | None, Argument(help="With a model, matches are counted.")] = None,
) -> None:
    """List the passes in schedule order."""
    from passlens.core.debugger import internals
    from passlens.core.rewrite.outcome import Verdict

    if model is None:
        pipeline = options.pipeline()
        rows = (
            (
                p.phase,
                p.name,
                ", ".join(p.formats) or "all",
                _state(p.name in pipeline.on),
                p.summary,
            )
            for p in pipeline.passes
        )
        print_table(["phase", "pass", "formats", "state", "what it does"], rows)
        return
    debugger = options.load(model)
    graph, pipeline = debugger.graph, debugger.pipeline
    say(f"{model.name or model}: {counted(graph.op_count, 'node')}, {graph.info.layout}")
    for fault in debugger.faults():
        say(f"fault: {fault.message}")
    verdicts = (Verdict.MATCHES, Verdict.REFUSED, Verdict.ERROR)
    table: list[list[str | int]] = []
    matching = 0
    for each in pipeline.passes:
        if each.suits(graph.info.format):
            counts = [internals(debugger).finders.count(each.name, verdict) for verdict in verdicts]
            state = _state(each.name in pipeline.on)
            if obstacle := internals(debugger).finders.obstacle(each.name):
                state = f"skipped: {obstacle}"
            elif each.name in pipeline.on and not any(counts):
                state = ""  # an idle pass has only its name, so that the others stand out
            table.append([each.phase, each.name, *(n or "" for n in counts), state])
            matching += bool(counts[0])
    print_table(["phase", "pass", "matches", "refused", "errors", "state"], table)
    say(f"passes with a match: {matching:,} of {len(table):,}")


def _state(on: bool) -> str:
    return "on" if on else "off"
