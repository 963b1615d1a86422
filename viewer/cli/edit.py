"""`passlens edit MODEL -o OUT` and `passlens rule MODEL --node NAME`"""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from passlens.core.errors import EditError, PasslensError, UsageError, unknown_name
from passlens.core.wording import counted
from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.run import refuse_faults, refuse_outputs
from passlens.viewer.cli.terminal import print_source, say

if TYPE_CHECKING:
    from passlens.core.debugger import Debugger, Step
    from passlens.core.editing.targets import TensorRef

_VERBS = {
    "delete": "NODE...",
    "bypass": "NODE [PORT]",
    "insert": "TENSOR OP [READER [PORT]]",
    "reconnect": "NODE PORT TENSOR",
    "set-attribute": "NODE NAME VALUE",
    "set-constant": "TENSOR VALUES [READER]",
    "rename": "OLD NEW",
    "rename-tensor": "OLD NEW",
    "set-input-shape": "INPUT SHAPE",
    "add-input": "NAME TYPE [TENSOR]",
    "fix-input": "INPUT VALUES",
    "mark-output": "TENSOR [NAME]",
    "unmark-output": "TENSOR",
    "cut": "NODE...",
    "keep-up-to": "TENSOR...",
}
_NOTHING = "-"
_TYPED = re.compile(r"=\w+\[[^=]*$")  # a name may itself hold an equals sign


@takes_model_options
def edit(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model to edit.")],
    output: Annotated[Path, Option("--output", "-o", help="Where to write the result.")],
    edits: Annotated[
        list[str],
        Option(
            "--edit",
            "-e",
            metavar="'VERB ARGS'",
            help="An edit; repeat it for more, in order. "
            + "; ".join(f"{verb} {usage}" for verb, usage in _VERBS.items())
            + ". In cut and keep-up-to, TENSOR=float32[1,4] gives a tensor's type.",
        ),
    ],
    overwrite: Annotated[bool, Option("--overwrite", help="Allow OUT to be the input.")] = False,
) -> None:
    """Edit a model by hand, and write the result."""
    from passlens.core.debugger.outputs import Output

    debugger = options.load(model)
    refuse_outputs(debugger, [Output.model("--output", debugger.graph, output)], overwrite)
    before, known = debugger.graph.op_count, debugger.edit.problems()
    for text in edits:
        try:
            say(str(_perform(debugger, text)))
        except PasslensError as error:
            raise EditError(f"{text}: {error}") from error
    refuse_faults(debugger, model)
    for node, problem in debugger.edit.problems().items():
        if node not in known:
            raise EditError(f"no model was written, as {problem}")
    for note in debugger.save(output, overwrite_input=overwrite):
        say(f"note: {note}")
    say(f"wrote {output}: {counted(debugger.graph.op_count, 'node')}, from {before:,}")


@takes_model_options
def rule(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model that holds the nodes.")],
    node: Annotated[list[str], Option(metavar="NAME", help="A node; repeat it for each.")],
    exact: Annotated[
        bool, Option("--exact", help="Attributes and small constants must be equal too.")
    ] = False,
    occurrences: Annotated[
        bool, Option("--occurrences", help="List the other places, and not the rule.")
    ] = False,
) -> None:
    """Print a rule whose pattern is these nodes, or list where else they occur."""
    debugger = options.load(model)
    if not occurrences:
        print_source(debugger.rule_from(node, exact=exact))
        return
    places = debugger.occurrences(node, exact=exact)
    for place in places:
        say(", ".join(debugger.graph[at].label for at in place.roles.values()))
    say(counted(len(places), "other place"))


def _perform(debugger: Debugger, text: str) -> Step:
    try:
        verb, *words = shlex.split(text)
    except ValueError:
        raise UsageError("an edit is a verb and its arguments, with quotes in pairs") from None
    if verb not in _VERBS:
        raise unknown_name("edit", verb, _VERBS)
    usage = _VERBS[verb].split()
    least = sum(not part.startswith("[") for part in usage)
    if len(words) < least or (len(words) > len(usage) and not usage[-1].endswith("...")):
        raise UsageError(f"write {verb} {_VERBS[verb]}, and quote what holds a space")
    arguments: list[Any] = list(words)
    for at, (part, word) in enumerate(zip(usage, words, strict=False)):
        if "PORT" in part:
            if not word.isdecimal():
                raise UsageError(f'a port is a number from 0, not "{word}"')
            arguments[at] = int(word)
    if verb in ("reconnect", "set-attribute") and words[-1] == _NOTHING:
        arguments[-1] = None
    if verb == "add-input" and words[1] == _NOTHING:
        arguments[1] = None
    if verb in ("cut", "keep-up-to"):
        typed = [word.rpartition("=") for word in words if _TYPED.search(word)]
        plain = [word for word in words if not _TYPED.search(word)]
        types: dict[TensorRef, str] = {tensor: text for tensor, _, text in typed}
        if verb == "cut":
            return debugger.edit.cut(*plain, types=types)
        tensors: list[TensorRef] = [*plain, *types]
        return debugger.edit.keep_up_to(*tensors, types=types)
    if verb == "insert":
        where = dict(zip(("reader", "port"), arguments[2:], strict=False))
        return debugger.edit.insert(*arguments[:2], **where)
    step: Step = getattr(debugger.edit, verb.replace("-", "_"))(*arguments)
    return step
