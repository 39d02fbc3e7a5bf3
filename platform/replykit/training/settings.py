"""How a network is trained."""

from dataclasses import dataclass

from replykit.bounds import bounded

_MOST_EPOCHS = 20


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int | None = bounded(None, ge=1)
    minutes: float | None = bounded(None, gt=0)
    patience: int = bounded(2, ge=1)
    batch_size: int = bounded(32, ge=1)
    learning_rate: float = bounded(2e-3, gt=0)
    weight_decay: float = bounded(0.05, ge=0)
    seed: int = bounded(0, ge=0, lt=2**31)
    cuda_graphs: bool = False

    def epochs_for(self, replies: int) -> int:
        """Unless set, enough to see about 115,000 replies: a small corpus needs more passes than a large one."""
        usual = _MOST_EPOCHS if self.minutes else min(max(round(115_000 / replies), 1), _MOST_EPOCHS)
        return self.epochs or usual
