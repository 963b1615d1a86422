"""`passlens bisect MODEL`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from passlens.viewer.cli.checking import ReproducerOption, prepare_checks, write_reproducer
from passlens.viewer.cli.options import (
    ModelOptions,
    NoBrowserOption,
    PortOption,
    takes_model_options,
)
from passlens.viewer.cli.run import is_recorded, refuse_faults, refuse_outputs
from passlens.viewer.cli.terminal import counting, print_json, print_table, say


@takes_model_options
def bisect(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model to run the passes on.")],
    as_json: Annotated[bool, Option("--json", help="Print the answer as JSON.")] = False,
    reproducer: ReproducerOption = None,
    show: Annotated[bool, Option("--open", help="Open the page on that step.")] = False,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
) -> None:
    """Find the first rewrite that changes the model's results."""
    from passlens.core.debugger import Status, internals
    from passlens.core.debugger.outputs import Output

    debugger = options.load(model)
    if reproducer is not None:
        refuse_outputs(debugger, [Output.reproducer("--reproducer", reproducer)])
    if not is_recorded(debugger):
        refuse_faults(debugger, model)
    prepare_checks(debugger)
    with counting("checking", lambda: internals(debugger).history.position) as advance:
        found = debugger.bisect(advance)
    if found.number is not None and reproducer is not None:
        write_reproducer(debugger, found.number, reproducer)
    errors = [step for step in debugger.steps if step.status is Status.ERROR]
    for step in errors:
        say(f"error: {step.pass_name}: {step.reason}", problem=True)
    bad = found.first_bad
    if as_json:
        print_json({"first_bad": bad and bad.as_json(found.check), "summary": found.summary})
    else:
        say(found.summary)
        if bad is not None:
            say(f"nodes: {', '.join(bad.names)}")
        if bad is not None and bad.source:
            # The edit itself is often in a helper that every pass shares.
            for depth, (excerpt, line) in enumerate(bad.source.stack):
                label = "called from" if depth else "source"
                say(f"{label}: {excerpt.file}:{line}, in {excerpt.function}")
        worst = found.check.difference.worst
        if rows := [(str(list(e.index)), str(e.before), str(e.after)) for e in worst]:
            print_table(["element", "before", "after"], rows)
    if found.number is not None and show:
        from passlens.viewer.server.server import serve

        debugger.jump(found.number)
        serve(debugger, host=None, port=port, open_browser=not no_browser)
    raise Exit(1 if found.differs or errors else 0)
