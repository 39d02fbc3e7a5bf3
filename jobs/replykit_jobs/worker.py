"""What feeds the engine's loop, checkpoints and reports: in a Ray Train worker, or in the caller's process."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.features.batch import Batch
from replykit.features.example import Example, chat_examples, memories_from_json
from replykit.hub import model_folder
from replykit.layers.embedding import start_from
from replykit.model_kind import RANKED
from replykit.privacy.chat import Chat
from replykit.registry.bundle import WEIGHTS
from replykit.settings import Settings
from replykit.training.batching import chunks, shuffled_batches
from replykit.training.hardware import best_device, keep_freed_memory
from replykit.training.loop import Epoch, Training
from replykit.training.team import ALONE, Team
from replykit_jobs.feed import Feed
from replykit_jobs.following import Follower, Tell
from replykit_jobs.reporter import Reporter
from replykit_jobs.scale import Scale
from replykit_jobs.shards import training_chats
from replykit_jobs.store import LOCAL, Store
from replykit_jobs.word_vectors import word_vectors

_STATE = "training.pt"
_SECONDS_BETWEEN_REPORTS = 2.0


@dataclass(frozen=True)
class Assignment:
    model: str
    role: str
    settings: Settings
    featurizer: Path
    replies: int
    has_dev: bool
    store: Store = LOCAL
    checkpoint_minutes: float = Scale.checkpoint_minutes
    milestones: tuple[float, ...] = ()  # the shares of the training after which dev is judged too


def train_here(
    job: Assignment,
    shards: Path,
    bundle: Path,
    log: Callable[[Epoch], None],
    checkpoints: Path | None = None,
    reporter: Reporter | None = None,
) -> None:
    """Put the best weights in `bundle`, with no Ray Train: for runs side by side, each on one core or GPU."""
    keep_freed_memory()
    run = Run(job, shards, checkpoints, Follower(reporter or Reporter(), log), best_device())
    run.fit()
    run.save_best(bundle / WEIGHTS)


class Run:
    """One worker's part. Only the first worker writes and tells."""

    def __init__(
        self,
        job: Assignment,
        shards: Path,
        checkpoints: Path | None,
        tell: Tell,
        device: torch.device,
        team: Team = ALONE,
    ) -> None:
        self._job = job
        self._feed = Feed(shards, job.store, team.rank, team.size)
        self._tell: Tell = (lambda kind, content: None) if team.rank else tell
        self._file = checkpoints / _STATE if checkpoints else None
        self._judged: list[list[Example]] = []
        kind, settings = model_kind(job.model), job.settings.training
        if kind.proposer == RANKED:  # its wrong answers are the batch's other replies, which a share has too few of
            settings = replace(settings, batch_size=settings.batch_size * team.size)
        self._share = team.share_of(settings.batch_size)
        state = self._load()
        with job.store.reading(job.featurizer) as folder:
            if job.model == "pretrained" and folder != job.featurizer:
                _use_own_download(folder, job.settings.pretrained.model)
            self._featurizer = kind.load_featurizer(folder)
        torch.manual_seed(settings.seed)
        network = kind.build_network(self._featurizer.vocabulary, job.settings.model)
        if job.settings.model.word2vec and not state:
            start_from(network, self._word_vectors(shards))
        self.training = Training(network.to(device), settings, job.replies, team)
        if state:
            self.training.load_state_dict(state)
            self._tell("resumed", (state["history"], self.training.taken))
        self._milestones = [share for share in job.milestones if share > self.training.progress]
        self._saved, self._reported = time.monotonic(), -math.inf

    def fit(self) -> None:
        self.training.fit(self._train_batches, self._dev_batches, self._on_step, self._on_epoch)

    def save_best(self, file: Path) -> None:
        save_file({name: tensor.cpu().clone() for name, tensor in self.training.best.items()}, file)

    def _on_step(self, step: int) -> None:
        progress = self.training.progress
        while self._milestones and progress >= self._milestones[0]:
            self._tell("milestone", (self._milestones.pop(0), self.training.dev_loss(self._dev_batches())))
        if time.monotonic() - self._saved > 60 * self._job.checkpoint_minutes:
            self._save()
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._tell("step", (step, max(round(step / progress), step)))

    def _on_epoch(self, epoch: Epoch) -> None:
        self._save()
        self._tell("epoch", asdict(epoch))  # an `Epoch` would make whatever carries it import torch

    def _save(self) -> None:
        if self._file and not self.training.team.rank:
            with self._job.store.creating(self._file) as file, file.open("wb") as opened:
                torch.save(self.training.state_dict(), opened)
            self._tell("saved", None)
        self._saved = time.monotonic()

    def _load(self) -> dict[str, Any] | None:
        if not (self._file and self._job.store.exists(self._file)):
            return None
        with self._job.store.opening(self._file) as file:
            try:
                return torch.load(file, "cpu", weights_only=True)
            except Exception:  # damage can surface as any error
                raise ReplykitError(f"{self._file}: the checkpoint is damaged. Delete it, to start anew.") from None

    def _word_vectors(self, shards: Path) -> torch.Tensor:
        chats, settings = training_chats(shards, self._job.store), self._job.settings
        return word_vectors(chats, self._featurizer.vocabulary, settings.model.embedding, settings.training.seed)

    def _examples(self, rows: Iterable[dict[str, Any]]) -> Iterator[list[Example]]:
        top_k = self._job.settings.memory.top_k  # a sweep retrieves once, for its largest
        for row in rows:
            memories = [found[:top_k] for found in memories_from_json(row["memories"])] if "memories" in row else None
            yield chat_examples(Chat.from_json(row["chat"]), self._job.role, memories)

    def _train_batches(self, epoch: int) -> Iterator[Batch]:
        seed, streamed = self.training.seed_of(epoch), self._feed.workers > 1 or bool(self._job.store.bucket)
        batches = shuffled_batches(self._examples(self._feed.rows("train", seed, streamed)), self._share, seed)
        return map(self._featurizer.batch, islice(batches, self.training.taken, None))

    def _dev_batches(self) -> Iterator[Batch]:
        chats = self._examples(self._feed.rows("dev", 0)) if self._job.has_dev else ()
        batches: Iterable[list[Example]] = chunks(chain.from_iterable(chats), self._share)
        if self.training.dev_batches:
            batches = self._judged = self._judged or list(islice(batches, self.training.dev_batches))
        return map(self._featurizer.batch, batches)


def _use_own_download(featurizer: Path, name: str) -> None:
    """The prompter names the driver's folder of the weights to start from."""
    from replykit.pretrained.prompter import BASE, FOLDER

    (featurizer / FOLDER / BASE).write_text(json.dumps(str(model_folder(name))), "utf-8")
