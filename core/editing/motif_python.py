"""Writes a motif as the Python of a rule. Text from the model appears only in literals."""

from __future__ import annotations

from passlens.core.editing.literals import quoted, spell
from passlens.core.editing.motif import Motif
from passlens.core.rewrite.pattern import OpPattern, Pattern, PortPattern, ValuePattern

_WIDTH = 100
_NAMED_PARTS = 3


def rule_name(motif: Motif) -> str:
    return "_".join(["my", *(part.role for part in motif.parts[-_NAMED_PARTS:])])


def motif_python(motif: Motif) -> str:
    leaves = [p for part in motif.parts for p in part.inputs if isinstance(p, ValuePattern)]
    tensors = list(dict.fromkeys(leaf.role for leaf in leaves if not leaf.constant))
    imports = ["Edit", "Match", *["const"] * any(leaf.constant for leaf in leaves)]
    imports += ["no_match", "op", "rule", *["value"] * bool(tensors)]
    root, roles = motif.root.role, [part.role for part in motif.parts]
    found = ", ".join(roles) if len(roles) <= 5 else f"{len(roles)} nodes that end on {root}"
    ends = ", ".join(end.role for end in motif.other_ends)
    lines = [
        '"""A rule made from a selection. Load it with `passlens MODEL --rules FILE`."""',
        "",
        f"from passlens import {', '.join(imports)}",
        "",
        *(f'{role} = value("{role}")' for role in tensors),
        *(_statement(part, motif.origins[part.role].label) for part in motif.parts),
        "",
        "",
        f"@rule({root})",
        f"def {rule_name(motif)}(m: Match, edit: Edit) -> None:",
        f'    """Finds {found}, and marks the place by renaming it."""',
        *([f"    m.also({ends}, once=True)  # the pattern's other ends"] if ends else []),
        "    # Put your rewrite in place of these lines. Each role is a field of m.",
        f'    if m.{root}.name.startswith("found/"):',
        '        no_match("it is marked already")',
        f'    edit.rename(m.{root}, f"found/{{m.{root}.name}}")',
    ]
    return "\n".join(lines) + "\n"


def _statement(part: OpPattern, origin: str) -> str:
    arguments = [quoted(part.ops[0]), *map(_reference, part.inputs), f'role="{part.role}"']
    if part.input_count is not None:
        arguments.append(f"input_count={part.input_count}")
    if part.either_order:
        arguments.append("either_order=True")
    if part.settings:
        pairs = (f"{quoted(name)}: {spell(value)}" for name, value in part.settings.items())
        arguments.append(f"settings={{{', '.join(pairs)}}}")
    start, comment = f"{part.role} = op(", f"# from {quoted(origin)}"
    lines = [f"{start}{', '.join(arguments)})"]
    if len(lines[0]) > _WIDTH:
        lines = [start, *(f"    {argument}," for argument in arguments), ")"]
    return "\n".join([comment, *lines])


def _reference(pattern: Pattern | None) -> str:
    match pattern:
        case PortPattern(node, port):
            return f"{node.role}.output({port})"
        case ValuePattern(role, True, None):
            return f'const(role="{role}")'
        case ValuePattern(role, True, values):
            return f'const({spell(values)}, role="{role}")'
        case OpPattern(role) | ValuePattern(role):
            return role
    return "None"
