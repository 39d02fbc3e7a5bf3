"""What a sweep has done so far. It is saved at each change, so the same command goes on from there."""

import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from replykit.workspace import read_stored, write_stored
from replykit_jobs.store import Store

FORMAT = 1
MILESTONES = (0.25, 0.5)  # the shares of its training after which a trial may be stopped
_FILE = "sweep.json"
_RIVALS = 3  # fewer are too few to stop a trial by

Outcome = Literal["waiting", "finished", "stopped early", "failed"]


@dataclass
class Trial:
    number: int
    point: dict[str, Any]
    outcome: Outcome = "waiting"
    saved: float | None = None  # saved@4 on dev
    losses: dict[str, float] = field(default_factory=dict)  # on dev, by the share of its training that was done
    cause: str = ""  # of its failure
    seconds: float = 0
    run: str = ""  # in MLflow

    @property
    def early_loss(self) -> float | None:
        return self.losses.get(str(MILESTONES[0]))

    def __str__(self) -> str:
        return f"Trial {self.number} ({', '.join(f'{key}={value}' for key, value in self.point.items())})"


@dataclass
class Record:
    trials: list[Trial] = field(default_factory=list)
    minutes_each: float | None = None  # of training, where that follows from the sweep's minutes
    seconds: float = 0  # that its trials have been running
    run: str = ""

    @classmethod
    def load(cls, store: Store, folder: Path) -> Record | None:
        if not store.exists(folder / _FILE):
            return None
        with store.opening(folder / _FILE) as file:
            stored = read_stored(file, FORMAT)
        return cls([Trial(**trial) for trial in stored.pop("trials")], **stored)

    def save(self, store: Store, folder: Path) -> None:
        with store.creating(folder / _FILE) as file:
            write_stored(file, FORMAT, asdict(self))

    def best(self) -> Trial | None:
        return max((one for one in self.trials if one.saved is not None), key=lambda one: one.saved or 0, default=None)

    def lags(self, trial: Trial, share: str, loss: float) -> bool:
        """The median stopping rule. A failed trial does not count, so some trial always gets to finish."""
        rivals = [one for one in self.trials if one is not trial and one.outcome != "failed" and share in one.losses]
        return len(rivals) >= _RIVALS and loss > statistics.median(one.losses[share] for one in rivals)
