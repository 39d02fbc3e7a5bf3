"""Recording served answers behind their responses, so that no suggestion waits for the database."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from replykit_serve.feedback.rows import Row, Served, answer_row
from replykit_serve.feedback.rules import rules_of
from replykit_serve.feedback.store import FeedbackStore

_MAX_WAITING = 1024
_AT_ONCE = 64
_GATHER_SECONDS = 0.1
_SWEEP_SECONDS = 60


class Recorder:
    def __init__(self, store: FeedbackStore, on_loss: Callable[[int, Exception], None]) -> None:
        """`on_loss` is told how many answers could not be recorded, and why."""
        self._store = store
        self._on_loss = on_loss
        self._waiting: queue.Queue[tuple[Served, float]] = queue.Queue(_MAX_WAITING)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def record(self, served: Served) -> None:
        try:
            self._waiting.put_nowait((served, time.time()))
        except queue.Full as error:
            self._on_loss(1, error)

    def close(self) -> None:
        """Write what is waiting, and stop."""
        self._closing.set()
        self._thread.join(10)

    def _run(self) -> None:
        next_sweep = 0.0
        while not (self._closing.is_set() and self._waiting.empty()):
            if rows := self._rows():
                try:
                    self._store.record(rows)
                except Exception as error:  # whatever it was, later answers must still be recorded
                    self._on_loss(len(rows), error)
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + (0 if self._sweep() else _SWEEP_SECONDS)

    def _rows(self) -> list[Row]:
        """Those that come close together share a transaction, which costs more than many rows.

        Each is redacted as it comes, while its response is on its way and the next query is least likely to be here.
        """
        rows: list[Row] = []
        deadline = time.monotonic() + _GATHER_SECONDS
        with suppress(queue.Empty):
            while len(rows) < _AT_ONCE:
                served, now = self._waiting.get(timeout=max(deadline - time.monotonic(), 0))
                try:
                    rules = rules_of(self._store.workspace, served.answer.model, served.answer.version)
                    rows.append(answer_row(served, rules, now))
                except Exception as error:
                    self._on_loss(1, error)
        return rows

    def _sweep(self) -> int:
        try:
            return self._store.expire(time.time())
        except Exception as error:
            self._on_loss(0, error)
            return 0
