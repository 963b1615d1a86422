"""The options of every command that takes a model."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from passlens.core.errors import UsageError
from passlens.core.process.rules.launch import start_early
from passlens.viewer.cli.terminal import json_only, say

if TYPE_CHECKING:
    from passlens.core.accuracy.accuracy import Accuracy
    from passlens.core.debugger import Debugger
    from passlens.core.debugger.extensions import RuleSource
    from passlens.core.debugger.pipeline import Pipeline

PortOption = Annotated[int | None, Option(min=0, max=65535, help="The port to serve on.")]
HostOption = Annotated[
    str | None, Option(help="Serve a class on this address: each visitor gets a history.")
]
PrefixOption = Annotated[
    str | None, Option(metavar="/proxy/{port}/", help="The path that a proxy puts before ours.")
]
PythonOption = Annotated[
    str | None, Option(metavar="PATH", help="Run checks on the runtimes of this interpreter.")
]
DimOption = Annotated[
    list[str] | None, Option(metavar="seq=8", help="A symbolic dimension's size in checks.")
]
FeedsOption = Annotated[Path | None, Option(metavar="F.npz", help="Real inputs for checks.")]
RtolOption = Annotated[
    float | None, Option(metavar="1e-3", help="The relative change that checks allow a float.")
]
AtolOption = Annotated[
    float | None, Option(metavar="1e-5", help="The absolute change that checks allow a float.")
]
NoBrowserOption = Annotated[bool, Option("--no-browser", help="Only print the URL.")]


@dataclass(frozen=True)
class ModelOptions:
    passes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Only these passes; `default` is the built-in pipeline."),
    ] = None
    skip: Annotated[list[str] | None, Option(metavar="A,B", help="All passes but these.")] = None
    order: Annotated[
        list[str] | None, Option(metavar="B,A", help="Run these in this order, whatever they ask.")
    ] = None
    rules: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Load the passes in a Python file.")
    ] = None
    rewrite: Annotated[
        list[str] | None,
        Option(metavar="'Mul(x, 1) => x'", help="A rule as text; may be repeated."),
    ] = None
    tool: Annotated[
        list[str] | None,
        Option(metavar="'CMD {in} {out}'", help="Step through what a program does to the model."),
    ] = None
    layout: Annotated[str | None, Option(metavar="NCHW", help="The graph's layout.")] = None
    opset: Annotated[int | None, Option(metavar="N", help="Upgrade an ONNX model first.")] = None
    signature: Annotated[
        str | None, Option(metavar="NAME", help="The signature of a SavedModel to open.")
    ] = None
    outputs: Annotated[list[str] | None, Option(metavar="A:0,B", help="The tensors to keep.")] = (
        None
    )
    input: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=1x3x224x224",
            help="Set an input's shape. Sizes may have names: batch,3,8,8.",
        ),
    ] = None
    dim: DimOption = None
    feeds: FeedsOption = None
    rtol: RtolOption = None
    atol: AtolOption = None
    python: PythonOption = None
    trace_model: Annotated[
        Path | None, Option(metavar="MODEL", help="Where the model that a trace refers to is now.")
    ] = None

    def pipeline(self) -> Pipeline:
        from passlens.core.debugger.extensions import Extensions
        from passlens.core.debugger.rewrites import build_pipeline, compile_rewrites
        from passlens.core.graph import Dialect, Graph, ModelInfo
        from passlens.core.process.interpreters import checked_python

        python = None if self.python is None else checked_python(self.python)
        own = Extensions.load(self._sources, python)
        empty = Graph(ModelInfo(next(iter(Dialect))))  # with no model, any dialect names the rule
        rules = compile_rewrites(self.rewrite or (), empty, own, None, checked=False)
        pipeline = build_pipeline(own, self._only, _listed(self.skip), self.opset, python, rules)
        return pipeline.ordered(_listed(self.order))

    @property
    def _only(self) -> list[str] | None:
        return None if self.passes is None else [*_listed(self.passes), *self._tools]

    @property
    def _tools(self) -> dict[str, str]:
        """Each command, by the name of its pass."""
        numbered = enumerate(self.tool or (), 1)
        return {"tool" if at == 1 else f"tool-{at}": command for at, command in numbered}

    @property
    def _sources(self) -> list[RuleSource]:
        from passlens.core.adapters.commands import command_pass

        tools = (command_pass(command, name=name) for name, command in self._tools.items())
        return [*(self.rules or ()), *tools]

    def load(self, model: Path, against: Path | None = None) -> Debugger:
        from passlens.core.debugger import load

        debugger = load(
            model,
            against=against,
            rules=self._sources,
            rewrites=self.rewrite or (),
            order=_listed(self.order),
            passes=self._only,
            skip=_listed(self.skip),
            layout=self.layout,
            opset=self.opset,
            signature=self.signature,
            feeds=self.feeds,
            rtol=self.rtol,
            atol=self.atol,
            python=self.python,
            trace_model=self.trace_model,
            dims=dict(map(_dimension, _listed(self.dim))),
            outputs=_listed(self.outputs),
            inputs=dict(map(_input_shape, self.input or ())),
        )
        misfits = debugger.pipeline.misfits(_listed(self.passes), debugger.graph.info.format)
        for warning in (*debugger.pipeline.warnings(), *misfits):
            say(f"warning: {warning}", problem=True)
        return debugger

    def load_accuracy(self, before: Path, after: Path) -> Accuracy:
        from passlens.core.accuracy.accuracy import accuracy

        return accuracy(
            before,
            after,
            feeds=self.feeds,
            python=self.python,
            dims=dict(map(_dimension, _listed(self.dim))),
            outputs=_listed(self.outputs),
            inputs=dict(map(_input_shape, self.input or ())),
        )


def takes_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `ModelOptions` in place of the command's `options` parameter."""
    own = inspect.signature(command, eval_str=True).parameters
    shared = inspect.signature(ModelOptions, eval_str=True).parameters
    shared_names = [field.name for field in dataclasses.fields(ModelOptions)]
    types = inspect.get_annotations(ModelOptions, eval_str=True)

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        options = ModelOptions(**{name: given.pop(name) for name in shared_names})
        if options.rules:
            start_early()
        try:
            with json_only() if given.get("as_json") else nullcontext():
                command(options=options, **given)
        except KeyboardInterrupt as interrupt:
            for note in getattr(interrupt, "__notes__", ()):
                say(f"interrupted: {note}", problem=True)
            raise

    parameters = [parameter for name, parameter in own.items() if name != "options"]
    parameters += [parameter.replace(annotation=types[name]) for name, parameter in shared.items()]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered


def _listed(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise UsageError(f'--dim takes NAME=8, not "{text}"')
    return name.strip(), int(size)


def _input_shape(text: str) -> tuple[str, list[int | str]]:
    from passlens.core.editing.literals import parse_sizes

    name, _, shape = text.rpartition("=")
    if not name:
        raise UsageError(f'--input takes NAME=1x3x224x224 or NAME=batch,3,8,8, not "{text}"')
    return name.strip(), parse_sizes(shape.strip() or "[]")
