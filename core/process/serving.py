"""The program of a child process: it answers requests with the `answer` of a worker's file.

It and the workers are run by path and import nothing of passlens, so that they start quickly.
A reply is a pair: whether `answer` returned, and its result or the text of its exception.
"""

import os
import pickle
import runpy
import signal
import sys
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, protocol=5)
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
    _serve(sys.argv[1])
