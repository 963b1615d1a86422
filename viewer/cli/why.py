"""`passlens why MODEL --pass NAME --node NAME`"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from passlens.viewer.cli.options import ModelOptions, takes_model_options
from passlens.viewer.cli.terminal import print_json, print_table, say

if TYPE_CHECKING:
    from passlens.core.debugger.provenance import Attempt


@takes_model_options
def why(
    options: ModelOptions,
    model: Annotated[Path, Argument(help="The model to ask about.")],
    pass_name: Annotated[str, Option("--pass", metavar="NAME", help="The pass.")],
    node: Annotated[
        str | None, Option(metavar="NAME", help="Any node of the would-be match.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Say why a pass fires or not when its turn comes. Without --node, list its nearest misses."""
    from passlens.core.debugger import internals
    from passlens.core.rewrite.outcome import Verdict

    debugger = options.load(model)
    parts = internals(debugger)
    if (attempts := parts.attempts_of(pass_name)) is None:
        debugger.run_up_to(pass_name)
    elif node is None:
        _print_attempts(pass_name, attempts, as_json)
        return
    else:
        debugger.jump(len(parts.history.steps))  # where every node has been made
    if node is not None:
        answers = [debugger.explain(pass_name, node)]
    else:
        declined = (Verdict.ERROR, Verdict.REFUSED)
        anchors = [o.anchor for verdict in declined for o in debugger.outcomes(pass_name, verdict)]
        answers = [debugger.explain(pass_name, anchor) for anchor in anchors]
        answers += debugger.near_misses(pass_name)
    if as_json:
        plain = [
            {"verdict": a.verdict, "reason": a.reason, "nodes": a.names}
            | ({"refusal": asdict(a.refusal)} if a.refusal else {})
            for a in answers
        ]
        print_json(plain if node is None else plain[0])
    elif node is not None:
        say(str(answers[0]))
        if refusal := answers[0].refusal:
            for line in str(refusal).splitlines():
                say(line)
        graph = debugger.graph
        rows = [
            (
                part.role or part.detail,
                part.wanted,
                part.fit,
                "" if part.node is None else graph[part.node].label,
            )
            for part in answers[0].parts
        ]
        if rows:
            print_table(["role", "wanted", "", "node"], rows)
    elif answers:
        print_table(
            ["node", "verdict", "reason"], [(a.names[0], a.verdict, a.reason) for a in answers]
        )
    else:
        obstacle = parts.finders.obstacle(pass_name)
        say(f"{pass_name}: {obstacle or 'no refusals and no near misses'}")


def _print_attempts(pass_name: str, attempts: "Sequence[Attempt]", as_json: bool) -> None:
    from passlens.core.debugger.attempts import grouped, reason_of
    from passlens.core.rewrite.outcome import Verdict

    groups = grouped(attempts)
    if as_json:
        print_json(
            [
                {"verdict": Verdict.NO_MATCH, "reason": reason_of(each), "nodes": each.names}
                | {"position": each.position, "source": each.place and each.place.as_json()}
                for group in groups
                for each in group.attempts
            ]
        )
    elif groups:
        rows = [
            (str(group), "".join(group.attempts[0].names[:1]), group.reason if group.place else "")
            for group in groups
        ]
        print_table(["gave up", "first at", "reason"], rows)
    else:
        say(f"{pass_name}: the recording holds no failed attempt")
