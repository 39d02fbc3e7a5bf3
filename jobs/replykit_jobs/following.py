"""What a training's first worker tells, passed on to whoever waits for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from replykit.errors import ReplykitError
from replykit.training.loop import Epoch
from replykit_jobs.reporter import Reporter

Tell = Callable[[str, Any], None]  # a kind of news, and its content


@dataclass
class Follower:
    reporter: Reporter
    log: Callable[[Epoch], None]
    checkpoints: int = 0
    logged: int = 0  # epochs

    def __call__(self, kind: str, content: Any) -> None:
        getattr(self, f"_{kind}")(content)

    def _error(self, message: str) -> None:
        raise ReplykitError(message)

    def _step(self, steps: tuple[int, int]) -> None:
        self.reporter.progress(*steps)

    def _saved(self, _: None) -> None:
        self.checkpoints += 1

    def _milestone(self, reached: tuple[float, float | None]) -> None:
        share, dev_loss = reached
        if dev_loss is not None:
            self.reporter.milestone(share, dev_loss)

    def _epoch(self, figures: dict[str, Any]) -> None:
        epoch = self._keep(figures)
        dev = "" if epoch.dev_loss is None else f", dev {epoch.dev_loss:.3f}"
        rate = f"{epoch.replies_per_second:.{int(epoch.replies_per_second < 10)}f} replies/s"
        self.reporter.say(f"Epoch {epoch.number:2}: loss {epoch.train_loss:.3f}{dev}, {rate}")

    def _resumed(self, place: tuple[list[dict[str, Any]], int]) -> None:
        history, steps = place
        at = f"step {steps:,} of epoch {len(history) + 1}" if steps else f"epoch {len(history)}"
        self.reporter.say(f"Going on from the checkpoint of {at}.")
        for figures in history[self.logged :]:
            self._keep(figures)

    def _keep(self, figures: dict[str, Any]) -> Epoch:
        epoch = Epoch(**figures)
        self.log(epoch)
        self.logged = epoch.number
        return epoch
