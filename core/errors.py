"""The errors that users are meant to read."""

import difflib
import dis
import traceback
from collections.abc import Iterable

_RAISE = dis.opmap["RAISE_VARARGS"]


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


class RuleTextError(PasslensError):
    """A mistake in a rule's text. `text[start:end]` is the part to underline."""

    def __init__(self, sentence: str, text: str, start: int, end: int) -> None:
        super().__init__(sentence, text, start, end)
        self.sentence, self.text, self.start, self.end = sentence, text, start, end

    def __str__(self) -> str:
        return self.sentence


def unknown_name(what: str, name: str, known: Iterable[str]) -> UsageError:
    """Build the error for a name that does not exist, suggesting the closest one that does."""
    closest = difflib.get_close_matches(name, list(known), n=1)
    hint = f'; did you mean "{closest[0]}"?' if closest else ""
    return UsageError(f'no {what} named "{name}"{hint}')


def reason_of(error: BaseException, otherwise: str) -> str:
    """The sentence that an error was raised with, or `otherwise` if it was an accident.

    A KeyError from a missing attribute, or a complaint from deep in numpy, means nothing to a user.
    The sentence of a `raise` in passlens, or in the plug-in that it called, does.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames]
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raised = last is None or last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE
    is_ours = not packages or packages[-1] in (packages[0], *packages[1:2])
    if isinstance(error, PasslensError) or (is_raised and is_ours and packages[-1:] != ["numpy"]):
        return one_line(error)
    return otherwise


def one_line(message: object, limit: int = 300) -> str:
    """Squash another library's message so that it fits in one of ours."""
    text = " ".join(str(message).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"
