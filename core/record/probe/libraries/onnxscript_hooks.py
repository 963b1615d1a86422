"""Hooks onnxscript, whose graphs are onnx-ir's: its rules, its constant folder and its fusions.

The private names of onnxscript that the probe needs are all here.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ..functions import FrameCatcher, function_of, start_of
from ..hooks import Call
from ..recorder import Recorder
from .ir_hooks import watch
from .ir_watcher import IrWatcher

_PASSES = """rewriter/rules rewriter/ort_fusions rewriter/onnx_fusions rewriter/onnxruntime
    optimizer/_constant_folding.py version_converter"""
_NOTHING = nullcontext()


def hook_rewriter(recorder: Recorder, module: ModuleType) -> None:
    shown = tuple(str(Path(each)) for each in _PASSES.split())
    recorder.stack.hide(Path(module.__file__ or "").parent.parent, but=shown)
    _name_pass(recorder, module, "rewrite")
    _Rules(recorder).hook(module)


def hook_optimizer(recorder: Recorder, module: ModuleType) -> None:
    """Each node that the constant folder visits is a step, if that changes anything."""
    _name_pass(recorder, module, "optimize_ir", "optimize")
    folder, step = module._constant_folding.FoldConstantsPass, ExitStack()
    source = start_of(folder.process_node.__code__)

    @contextmanager
    def processing(call: Call) -> Iterator[None]:
        step.close()
        step.enter_context(recorder.in_rule("FoldConstants", source))
        yield
        if call.result is None:
            step.close()

    recorder.hooks.around(folder, "replace_node", lambda call: step)
    recorder.hooks.around(folder, "process_node", processing)


def hook_fusions(recorder: Recorder, module: ModuleType) -> None:
    for name in list(vars(module._core)):
        if name.startswith(("fuse_", "replace_", "optimize_for_")):
            _name_pass(recorder, module._core, name)
            if hasattr(module, name):
                recorder.hooks.replace(module, name, getattr(module._core, name))


def hook_version_converter(recorder: Recorder, module: ModuleType) -> None:
    """It takes the weights out of the model while onnx's own converter runs."""
    recorder.hooks.around(module._c_api_utils, "call_onnx_api", lambda call: recorder.quietly())


def _name_pass(recorder: Recorder, module: Any, function: str, name: str = "") -> None:
    recorder.hooks.around(module, function, lambda call: recorder.in_pass(name or function))


class _Rule(NamedTuple):
    name: str
    check: CodeType | None
    rewrite: CodeType | None


class _Rules:
    """Is the tracer of every try of a rule, and so hears how far each one got.

    A rule's edits are made after `try_rewrite` returns, so its step lasts until the next try.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._step = ExitStack()
        self._watchers: list[IrWatcher | None] = []
        self._described: dict[Any, _Rule] = {}
        self._trying: Any = None
        self._catcher = FrameCatcher()
        self.log = recorder.hooks.guarded(self._log)

    def hook(self, rewriter: Any) -> None:
        hooks, pattern = self._recorder.hooks, rewriter.pattern
        self._kind = pattern.RewriteRule
        if "tracer" not in inspect.signature(self._kind.try_rewrite).parameters:
            raise TypeError("its rules take no tracer")
        sample = self._kind(lambda op, x: op.Neg(x), lambda op, x: x)
        self._describe(sample)  # this fails here, and not later, if a private name has gone
        hooks.around(pattern.RewriteRuleSet, "_apply_to_graph_or_function", self._applying)
        hooks.around(self._kind, "try_rewrite", self._before_try)
        hooks.before(rewriter.MatchContext, "__init__", self._before_check)

    @contextmanager
    def _applying(self, call: Call) -> Iterator[None]:
        self._step.close()
        self._watchers.append(watch(self._recorder, call.argument(1, "model")))
        yield
        self._watchers.pop()
        self._catcher.stop()
        self._step.close()
        self._trying = None

    def _before_try(self, call: Call) -> AbstractContextManager[object]:
        self._step.close()
        if self._watchers and self._watchers[-1] and call.kwargs.get("tracer") is None:
            self._trying, call.kwargs["tracer"] = call.args[0], self
        return _NOTHING

    def _before_check(self, context: object) -> None:
        if self._trying is not None:
            self._catcher.wait_for(self._describe(self._trying).check)

    def _log(self, rule: Any, container: Any, node: Any, match: Any, status: Any) -> None:
        self._trying = None
        if not status and not match.nodes and not match.reason.startswith("Attribute"):
            return  # the root is another op
        own, ending = self._describe(rule), self._catcher.stop()
        if status.name == "SUCCESS":
            self._step.enter_context(self._recorder.in_rule(own.name, start_of(own.rewrite)))
            self._catcher.wait_for(own.rewrite)
        elif (watcher := self._watchers[-1]) is not None:
            reason = match.reason or "The rewrite function gave no replacement."
            if not status:
                reason = match.reason or "The pattern does not match."
            source = ending if status else None
            self._keep(watcher, own.name, (node, *match.nodes), reason, source)

    def _keep(
        self,
        watcher: IrWatcher,
        rule: str,
        nodes: tuple[Any, ...],
        reason: str,
        source: tuple[CodeType, int] | None,
    ) -> None:
        """An optimiser goes round several times, and fails alike each time."""
        is_main = nodes[0].graph is watcher.graph
        names = (watcher.names(n.outputs[0]) if is_main and n.outputs else n.name for n in nodes)
        attempt = rule, tuple(dict.fromkeys(filter(None, names))), reason, source
        if attempt not in watcher.attempts:
            watcher.attempts.add(attempt)
            self._recorder.attempt(watcher, *attempt)

    def _describe(self, rule: Any) -> _Rule:
        if rule not in self._described:
            rewrite = function_of(rule._replacement_pattern._function)
            check = function_of(rule._condition_function)
            name = rule.name or self._variable_name(rule, rewrite) or _name_of(rewrite)
            codes = (getattr(each, "__code__", None) for each in (check, rewrite))
            self._described[rule] = _Rule(name, *codes)
        return self._described[rule]

    def _variable_name(self, rule: Any, rewrite: Any) -> str:
        """Many rules have no name but their variable's, and share a rewrite called `identity`."""
        for name, value in list(getattr(rewrite, "__globals__", {}).items()):
            is_rule = issubclass(type(value), self._kind) and name.endswith("_rule")
            if is_rule and value._replacement_pattern is rule._replacement_pattern:
                return str(name.removesuffix("_rule").lstrip("_"))
        return ""


def _name_of(function: Any) -> str:
    name: str = getattr(function, "__name__", type(function).__name__)
    return "rule" if name == "<lambda>" else name
