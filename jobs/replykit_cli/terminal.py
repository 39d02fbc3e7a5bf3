"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

from replykit_jobs.reporter import Reporter


class Terminal(Reporter):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn())
        self._bar = Progress(
            "{task.description}",
            *columns,
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_interactive,
        )
        self._first = True

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._bar.stop()

    def begin(self, task: str) -> None:
        for finished in self._bar.task_ids:
            self._bar.remove_task(finished)
        self._bar.add_task(task, total=None)
        # The first task checks the input, and an error in that should stand alone.
        if self._bar.disable and not self._first:
            self.say(f"{task}...")
        self._first = False

    def progress(self, done: int, total: int) -> None:
        self._bar.update(self._bar.task_ids[-1], completed=done, total=total)

    def say(self, line: str) -> None:
        self._console.print(line)
