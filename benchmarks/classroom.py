"""How long an idle visitor waits while thirty others run all, beside how long they wait alone."""

from __future__ import annotations

import json
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from benchmarks.measure import print_table
from benchmarks.visiting import Viewer, address_of, passlens, serving

_RUNNERS = 30
_BUSY_POLL_SECONDS, _QUEUED_POLL_SECONDS = 0.2, 1.0  # as in connection.js
_BETWEEN_CLICKS_SECONDS = 0.25
_TRIES_ALONE = 10


class Visitor:
    """Speaks to the server as a tab does. Thirty browsers would be most of what is measured."""

    def __init__(self, url: str) -> None:
        self._url, self._shown, self._number = url, 0, 0
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._opener.open(url).close()
        self.finish()

    def ask(self, action: str = "") -> Any:
        self._number += bool(action)
        events = [[self._number, action, ""]] if action else []
        body = json.dumps({"tab": "tab", "shown": self._shown, "events": events}).encode()
        request = Request(f"{self._url}events", body, {"Content-Type": "application/json"})
        with self._opener.open(request) as response:
            reply = json.loads(response.read().splitlines()[-1])
        self._shown = reply["serial"]
        return reply

    def finish(self, action: str = "") -> None:
        reply = self.ask(action)
        while reply["busy"]:
            time.sleep(_QUEUED_POLL_SECONDS if reply["queued"] else _BUSY_POLL_SECONDS)
            reply = self.ask()

    def times_ms(self, goes_on: Callable[[int], bool]) -> dict[str, list[float]]:
        times: dict[str, list[float]] = {"Poll": [], "Step": []}
        while goes_on(len(times["Step"])):
            for name, action in (("Poll", ""), ("Step", "step")):
                time.sleep(_BETWEEN_CLICKS_SECONDS)
                start = time.perf_counter()
                self.ask(action)
                times[name].append(1000 * (time.perf_counter() - start))
                self.finish()
            self.finish("undo")
        return times


def run(models: Path, scratch: Path) -> None:
    viewer = passlens(models / "ocr_cls.onnx")
    with serving(Viewer((*viewer.command, "--host", "127.0.0.1"), viewer.is_drawn)) as process:
        url = address_of(process)
        idle = Visitor(url)
        while idle.ask()["checking"]:
            time.sleep(_BUSY_POLL_SECONDS)
        alone = idle.times_ms(lambda tries: tries < _TRIES_ALONE)
        runners, together = [Visitor(url) for _ in range(_RUNNERS)], threading.Barrier(_RUNNERS)

        def run_all(visitor: Visitor) -> float:
            together.wait()
            start = time.perf_counter()
            visitor.finish("run-all")
            return time.perf_counter() - start

        with ThreadPoolExecutor(_RUNNERS) as pool:
            runs = [pool.submit(run_all, visitor) for visitor in runners]
            beside = idle.times_ms(lambda _: not all(each.done() for each in runs))
        ends = [each.result() for each in runs]
    rows = []
    for name in alone:
        usual, loaded = statistics.median(alone[name]), statistics.median(beside[name])
        times = (f"{ms:.0f}" for ms in (usual, loaded, max(beside[name])))
        rows.append([name, *times, f"{loaded / usual:.1f}"])
    print_table(["Request", "Alone, ms", "Beside the runs, ms", "Longest, ms", "Ratio"], rows)
    print_table(["First run ends, s", "Last, s"], [[f"{min(ends):.1f}", f"{max(ends):.1f}"]])
