"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class PasslensError(Exception):
    """A problem with the user's input. The message is one line and needs no traceback."""


class ModelError(PasslensError):
    """A model cannot be read or written."""


class FileChangedError(ModelError):
    """A file was written to while its contents were still needed."""


class UsageError(PasslensError):
    """An option or argument makes no sense for this model."""


class EditError(PasslensError):
    """A change would leave the graph invalid."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> UsageError:
    """Build the error for a name that does not exist, suggesting the closest one that does."""
    closest = difflib.get_close_matches(name, list(known), n=1)
    hint = f'; did you mean "{closest[0]}"?' if closest else ""
    return UsageError(f'no {what} named "{name}"{hint}')


def one_line(message: object, limit: int = 300) -> str:
    """Squash another library's message so that it fits in one of ours."""
    text = " ".join(str(message).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
