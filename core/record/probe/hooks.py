"""Patches libraries as they are imported, and takes the patches off again."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .recorder import Recorder

_ABSENT = object()


class Call:
    """A call of a hooked function. `result` is set once it has returned."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.result: Any = None
        self.has_returned = False

    def argument(self, position: int, name: str) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name)

    def give(self, position: int, name: str, value: object) -> None:
        """Call the function with this for an argument."""
        if position < len(self.args):
            self.args = (*self.args[:position], value, *self.args[position + 1 :])
        else:
            self.kwargs[name] = value


class Hooks:
    """A hook that raises is reported to `failed`, and the hooked function runs all the same."""

    def __init__(self, failed: Callable[[Exception], None]) -> None:
        self._failed = failed
        self._patched: list[tuple[Any, str, Any]] = []
        self._removals: list[Callable[[], object]] = []
        self._finder: _Finder | None = None

    def on_import(self, libraries: Mapping[str, str], recorder: Recorder) -> None:
        """`libraries` gives, by a module's name, the `MODULE:FUNCTION` of ours that hooks it."""

        def hook(module: ModuleType) -> None:
            ours, _, function = libraries[module.__name__].partition(":")
            try:
                library = importlib.import_module(f".libraries.{ours}", __package__)
                getattr(library, function)(recorder, module)
            except Exception as error:
                recorder.note(
                    f"this version of {module.__name__} lacks a hook, so its steps are coarser: "
                    f"{type(error).__name__}: {error}"
                )

        self._finder = _Finder(libraries, hook)
        sys.meta_path.insert(0, self._finder)
        for name in libraries:
            if name in sys.modules:
                hook(sys.modules[name])

    def before(self, owner: Any, name: str, hook: Callable[[Any], None]) -> None:
        """Call `hook` with a method's `self` before each call. This is the quick kind."""
        original, failed = getattr(owner, name), self._failed

        def hooked(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            try:
                hook(self)
            except Exception as error:
                failed(error)
            return original(self, *args, **kwargs)

        self.replace(owner, name, functools.wraps(original)(hooked))

    def before_call(self, owner: Any, name: str, hook: Callable[..., None]) -> None:
        """Call `hook` with the positional arguments before each call."""
        original, guarded = getattr(owner, name), self.guarded(hook)

        def hooked(*args: Any, **kwargs: Any) -> Any:
            guarded(*args)
            return original(*args, **kwargs)

        self.replace(owner, name, functools.wraps(original)(hooked))

    def guarded(self, hook: Callable[..., None]) -> Callable[..., None]:
        """The hook, made safe to call from the program."""

        def guarded(*args: Any) -> None:
            try:
                hook(*args)
            except Exception as error:
                self._failed(error)

        return guarded

    def around(
        self, owner: Any, name: str, hook: Callable[[Call], AbstractContextManager[object]]
    ) -> None:
        """Run each call of a function or method inside the context that `hook` gives."""
        hooked = self.wrapped(getattr(owner, name), hook)
        is_method = not isinstance(vars(owner).get(name), (staticmethod, classmethod))
        self.replace(owner, name, hooked if is_method else staticmethod(hooked))

    def wrapped(
        self, original: Callable[..., Any], hook: Callable[[Call], AbstractContextManager[object]]
    ) -> Callable[..., Any]:
        """The function, made to run inside the context that `hook` gives."""
        failed = self._failed

        @functools.wraps(original)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            call = Call(args, kwargs)
            try:
                context = hook(call)
                context.__enter__()
            except Exception as error:
                failed(error)
                return original(*args, **kwargs)
            try:
                call.result = original(*call.args, **call.kwargs)
                call.has_returned = True
                return call.result
            finally:
                try:
                    context.__exit__(None, None, None)
                except Exception as error:
                    failed(error)

        return hooked

    def replace(self, owner: Any, name: str, value: object) -> None:
        was = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        self._patched.append((owner, name, was))

    def on_removal(self, remove: Callable[[], object]) -> None:
        """For a hook that a library registers itself."""
        self._removals.append(remove)

    def remove_all(self) -> None:
        while self._removals:
            self._removals.pop()()
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
        while self._patched:
            owner, name, was = self._patched.pop()
            if was is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, was)


class _Finder:
    """Lets the other finders find a module, and hooks it once it has run."""

    def __init__(self, names: Mapping[str, str], hook: Callable[[ModuleType], None]) -> None:
        self._names, self._hook = names, hook

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            loader: Any = _Loader(spec.loader, self._hook)
            spec.loader = loader
        return spec


class _Loader:
    def __init__(self, inner: Any, hook: Callable[[ModuleType], None]) -> None:
        self._inner, self._hook = inner, hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._inner
        self._inner.exec_module(module)
        self._hook(module)
