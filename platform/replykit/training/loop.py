"""The one training loop. Its caller supplies the batches and is told of progress."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from operator import call
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from replykit.errors import ReplykitError
from replykit.features.batch import Batch
from replykit.layers.tracing import FIXED
from replykit.models.base import Model, Pace
from replykit.training.hardware import has_bf16, work_clock
from replykit.training.replay import Replayed
from replykit.training.settings import TrainingSettings
from replykit.training.team import ALONE, Team

_WARMUP_STEPS = 50
_SEED_STRIDE = 1_000_003  # no two workers drop the same units
_MAX_GRADIENT_NORM = 1.0
_FEW_REPLIES = 10_000  # with more, one pace for all parameters ends at better suggestions
_JUDGED_AT_LEAST = 256
_JUDGED_AT_MOST = 10_000
_JUDGED_FOR_A_MINUTE = 500


@dataclass(frozen=True)
class Epoch:
    number: int
    train_loss: float
    dev_loss: float | None
    replies_per_second: float
    training_seconds: float = 0.0  # since the run began, judging left out


class Training:
    """A model with all that its training needs to go on after a restart.

    In a `team`, each worker supplies its share of every batch. They all hold the same weights and figures throughout.
    """

    def __init__(self, model: Model, settings: TrainingSettings, replies: int, team: Team = ALONE) -> None:
        team.copy_first(model.state_dict().values())
        self.team = team
        self.model = model
        self.settings = settings
        self.epochs = settings.epochs_for(replies)
        self.steps = self.epochs * math.ceil(replies / settings.batch_size)
        self.device = next(model.parameters()).device
        self._weights: list[Tensor] = list(model.parameters())
        self.bf16 = has_bf16(self.device)
        paces = model.paces() if replies < _FEW_REPLIES else {}
        self.optimizer = torch.optim.AdamW(_groups(model, paces, settings.weight_decay), fused=True)
        # Dev judges, and the bundle keeps, a running average of the weights: it generalises better.
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self.averaged.to(self.device)  # gathers an LSTM's copied weights again, as cuDNN needs them
        self.best = copy.deepcopy(model.state_dict())
        self.history: list[Epoch] = []
        self.step = 0
        self.taken = 0  # the steps of the epoch at hand, whose batches a restarted run's caller leaves out
        self._losses = torch.zeros(2, device=self.device)  # of those steps
        self.seconds = 0.0
        self.clock = work_clock(self.device)
        self._budget = 60 * (settings.minutes or math.inf)
        self._learn: Callable[..., tuple[Tensor, Sequence[Tensor | None]]] = call
        self._assess: Callable[..., Tensor] = call
        if self.device.type == "cuda" and settings.cuda_graphs and model.fixed_shapes:
            self._learn, self._assess = Replayed(self.device), Replayed(self.device)
        self.dev_batches = _dev_batches(settings, replies)

    @property
    def progress(self) -> float:
        """The share of the steps, or of the minutes, that is spent: whichever will run out first."""
        return max(self.step / self.steps, self.seconds / self._budget)

    def fit(
        self,
        train: Callable[[int], Iterable[Batch]],
        dev: Callable[[], Iterable[Batch]],
        on_step: Callable[[int], None] = lambda step: None,
        on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    ) -> dict[str, Tensor]:
        """Train until dev stops improving or the epochs or the minutes run out, and return the best weights."""
        while self.taken or not self._finished():
            number = len(self.history) + 1
            torch.manual_seed(self.seed_of(number) + _SEED_STRIDE * (self.taken * self.team.size + self.team.rank))
            train_loss, rate = self._train(train(number), on_step)
            if not math.isfinite(train_loss):
                raise ReplykitError(f"Training diverged in epoch {number}. Lower training.learning_rate.")
            self.history.append(Epoch(number, train_loss, self.dev_loss(dev()), rate, self.seconds))
            self.taken, self._losses = 0, torch.zeros_like(self._losses)
            if self._epochs_since_best() == 0:
                self.best = copy.deepcopy(self.averaged.state_dict())
            on_epoch(self.history[-1])
        return self.best

    def dev_loss(self, batches: Iterable[Batch]) -> float | None:
        return self._judge(islice(batches, self.dev_batches))

    def backward(self, batch: Batch | None) -> tuple[Tensor, int]:
        """Leave the gradients of the team's whole batch. Gives its summed loss and count, and its replies.

        A worker whose shard has run out has no batch, and still takes part.
        """
        if batch is None:
            loss, size = torch.zeros_like(self._losses), 0
        else:
            (loss, gradients), size = self._learn(self._gradients, batch), len(batch)
            for weight, gradient in zip(self._weights, gradients, strict=True):
                weight.grad = gradient
        if self.team.size == 1:
            return loss, size
        totals = self.team.mean_gradients(self._weights, loss[1], functional.pad(loss, (0, 1), value=size))
        return totals[:2], int(totals[2])

    def seed_of(self, epoch: int) -> int:
        """Each epoch has its own, so that on a CPU a run that was restarted ends as one that was not."""
        return self.settings.seed * 1000 + epoch

    def state_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state_dict() for name in ("model", "averaged", "optimizer")}
        place = {"step": self.step, "steps": self.steps, "taken": self.taken, "seconds": self.seconds}
        return parts | place | {"best": self.best, "history": list(map(asdict, self.history)), "losses": self._losses}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in ("model", "averaged", "optimizer"):
            getattr(self, name).load_state_dict(state[name])
        self.best, self.seconds, self._losses = state["best"], state["seconds"], state["losses"].to(self.device)
        # The batch may have changed size with the team.
        self.step, self.taken = (math.ceil(state[name] * self.steps / state["steps"]) for name in ("step", "taken"))
        self.history = [Epoch(**epoch) for epoch in state["history"]]

    def _finished(self) -> bool:
        spent = len(self.history) >= self.epochs or self.seconds >= self._budget
        return spent or self._epochs_since_best() >= self.settings.patience

    def _epochs_since_best(self) -> int:
        losses = [epoch.dev_loss for epoch in reversed(self.history) if epoch.dev_loss is not None]
        return losses.index(min(losses)) if losses else 0

    def _loss(self, model: Model, batch: Batch) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16 and not FIXED.get()):
            return torch.stack(model.loss(batch.to(self.device)))

    def _gradients(self, batch: Batch) -> tuple[Tensor, Sequence[Tensor | None]]:
        loss = self._loss(self.model, batch)
        goal = loss[0] / loss[1] if self.team.size == 1 else loss[0]  # a team divides by its own count
        self.optimizer.zero_grad()
        goal.backward()
        return loss.detach(), [weight.grad for weight in self._weights]

    def _train(self, batches: Iterable[Batch], on_step: Callable[[int], None]) -> tuple[float, float]:
        self.model.train()
        weights = self._weights
        averages: list[Tensor] = list(self.averaged.parameters())
        replies, started, left = 0, time.perf_counter(), iter(batches)
        while self.seconds < self._budget:
            began = self.clock()
            self.model.reach(self.epochs * self.step / self.steps)
            loss, size = self.backward(next(left, None))
            if not size:
                break
            self.step += 1
            self.taken += 1
            for group in self.optimizer.param_groups:
                group["lr"] = group["pace"] * self._rate()
            torch.nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM, foreach=True)
            self.optimizer.step()
            self.optimizer.zero_grad()
            with torch.no_grad():  # averages over about the last tenth of the steps so far
                torch._foreach_lerp_(averages, weights, 10 / (self.step + 9))
            self._losses = self._losses + loss
            replies += size
            self.seconds += self.team.mean(self.clock() - began)
            on_step(self.step)
        return float(self._losses[0] / self._losses[1]), replies / (time.perf_counter() - started)

    def _rate(self) -> float:
        """A short warm-up, a plateau, and a linear fall over the second half."""
        rising = max(self.step / _WARMUP_STEPS, 10 * self.progress)
        falling = max(2 * (1 - self.progress), 0.05)
        return self.settings.learning_rate * min(rising, 1, falling)

    @torch.no_grad()
    def _judge(self, batches: Iterable[Batch]) -> float | None:
        loss = partial(self._loss, self.averaged)
        totals = sum((self._assess(loss, batch) for batch in batches), torch.zeros(2, device=self.device))
        totals = self.team.sum(totals)
        return float(totals[0] / totals[1]) if totals[1] else None


def _groups(model: Model, paces: dict[Tensor, Pace], decay: float) -> list[dict[str, Any]]:
    groups: dict[Pace, list[Tensor]] = {Pace(): []}
    for weight in model.parameters():
        groups.setdefault(paces.get(weight, Pace()), []).append(weight)
    return [{"params": some, "pace": pace.rate, "weight_decay": pace.decay * decay} for pace, some in groups.items()]


def _dev_batches(settings: TrainingSettings, replies: int) -> int | None:
    """Under a budget of time, only the start of a large dev set is judged, or judging would outlast training."""
    if settings.minutes is None:
        return None
    judged = max(min(_JUDGED_FOR_A_MINUTE * settings.minutes, replies / 4, _JUDGED_AT_MOST), _JUDGED_AT_LEAST)
    return math.ceil(judged / settings.batch_size)
