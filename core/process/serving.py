"""The program of a child process: it answers requests with the `answer` of a worker's file.

It and the workers are run by path and import nothing of passlens, so that they start quickly
and run in the user's Python too, which may be 3.9.
A reply is a pair: whether `answer` returned, and its result or the text of its exception.
"""

import operator
import os
import pickle
import runpy
import signal
import sys
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any


class _Pickler(pickle.Pickler):
    """numpy's own pickles name its inner modules, which the other side's version may not have."""

    def reducer_override(self, value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy is None or not isinstance(value, (numpy.ndarray, numpy.generic)):
            return NotImplemented
        array = numpy.asarray(value, order="C")
        if isinstance(value, numpy.generic):
            return operator.getitem, (array, ())
        if array.size and array.dtype.kind in "biufc" and array.dtype.type.__module__ == "numpy":
            return numpy.ndarray, (array.shape, array.dtype.str, pickle.PickleBuffer(array))
        return numpy.ndarray, ((0,),), array.__reduce__()[2]


def send(stream: IO[bytes], message: object) -> None:
    _Pickler(stream, protocol=5).dump(message)
    stream.flush()


def _listen(requests: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, however it ends, and even a busy child must follow."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _serve(worker: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    try:
        answer = runpy.run_path(worker)["answer"]
    except Exception as error:
        send(replies, (False, f"it cannot start: {error}"))
        os._exit(1)
    # Only now: on Windows, importing numpy hangs while a thread reads stdin (numpy issue 24290).
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    send(replies, (True, None))
    while True:
        try:
            send(replies, (True, answer(*requests.get())))
        except Exception as error:
            send(replies, (False, str(error) or type(error).__name__))


if __name__ == "__main__":
    # Python puts a script's folder on the path, where our modules would hide a library's.
    _here = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if entry != _here]
    _serve(sys.argv[1])
