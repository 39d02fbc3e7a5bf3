"""How much sooner DRMN learns than its plain version, from the same features."""

import copy
import random
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import torch

from corpus import ROLE, read_chats
from plain_drmn import PlainDrmn
from ratios import show
from replykit.features.batch import Batch
from replykit.features.example import Example, chat_examples, recall_chat
from replykit.features.featurizer import Featurizer
from replykit.models.drmn import Drmn
from replykit.privacy.lexicon import Lexicon
from replykit.retrieval.bm25 import Bm25
from replykit.settings import Settings
from replykit.training.batching import chunks, shuffled_batches
from replykit.training.hardware import keep_freed_memory
from replykit.training.loop import Training

_DEV_CHATS = 30
_LOOKS_IN_AN_EPOCH = 3

Curve = list[tuple[float, float]]  # seconds of training, and the dev loss then


class Race:
    def __init__(self, corpus: Path, chats: int, epochs: int) -> None:
        self.settings = settings = Settings.from_flat({"training.epochs": epochs})
        train, dev = read_chats(corpus, "train")[:chats], read_chats(corpus, "dev")[:_DEV_CHATS]
        lexicon, index = Lexicon.fit(train, ROLE, settings.privacy), Bm25.build(train, ROLE)
        self.featurizer = Featurizer.fit(
            lambda: train, ROLE, settings.features, lexicon, settings.privacy.min_customers
        )
        self.train, held_out = (
            [chat_examples(chat, ROLE, recall_chat(index, chat, ROLE, settings.memory)) for chat in split]
            for split in (train, dev)
        )
        self.size, self.replies = settings.training.batch_size, sum(map(len, self.train))
        self.dev = list(self._batches(list(chain.from_iterable(held_out))))
        self._every = max(self.replies // self.size // _LOOKS_IN_AN_EPOCH, 1)

    def ours(self) -> Curve:
        torch.manual_seed(0)
        training = Training(
            Drmn(self.featurizer.vocabulary.sizes, self.settings.model), self.settings.training, self.replies
        )
        curve, spent, since = [], 0.0, time.perf_counter()

        def look(step: int) -> None:
            nonlocal spent, since
            if step % self._every == 0:
                spent += time.perf_counter() - since
                curve.append((spent, self._dev_loss(training.averaged)))
                since = time.perf_counter()

        training.fit(
            lambda epoch: map(self.featurizer.batch, shuffled_batches(self.train, self.size, epoch)), list, look
        )
        return curve

    def plain(self) -> Curve:
        """AdamW at the recipe's one rate, with the same fall over the second half."""
        torch.manual_seed(0)
        model, settings = PlainDrmn(self.featurizer.vocabulary.sizes, self.settings.model), self.settings.training
        optimizer = torch.optim.AdamW(model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay)
        examples, generator = list(chain.from_iterable(self.train)), random.Random(0)
        order = [one for _ in range(settings.epochs or 1) for one in generator.sample(examples, len(examples))]
        curve, spent, since = [], 0.0, time.perf_counter()
        for step, batch in enumerate(self._batches(order), 1):
            left = 1 - step * self.size / len(order)
            optimizer.param_groups[0]["lr"] = settings.learning_rate * min(max(2 * left, 0.05), 1)
            total, count = model.loss(batch)
            (total / count).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
            if step % self._every == 0:
                spent += time.perf_counter() - since
                curve.append((spent, self._dev_loss(copy.deepcopy(model).eval())))
                since = time.perf_counter()
        return curve

    def _batches(self, examples: Sequence[Example]) -> Iterator[Batch]:
        return map(self.featurizer.batch, chunks(examples, self.size))

    @torch.no_grad()
    def _dev_loss(self, model: Drmn) -> float:
        total, count = torch.tensor([model.loss(batch) for batch in self.dev]).sum(0)
        return float(total / count)


def run(corpus: Path, chats: int, epochs: int) -> None:
    keep_freed_memory()
    race = Race(corpus, chats, epochs)
    plain, ours = race.plain(), race.ours()
    reached, best = min(plain, key=lambda point: point[1])
    rates = [[epochs * race.replies / curve[-1][0]] for curve in (ours, plain)]
    show(f"Training on {race.replies:,} replies, DRMN / plain", *rates, "replies a second")
    print(f"Best dev loss: plain {best:.3f}, DRMN {min(loss for _, loss in ours):.3f}")
    if soon := [spent for spent, loss in ours if loss <= best]:
        show("Time to the plain version's best dev loss, plain / DRMN", [reached], soon[:1], "s")
    else:
        print("DRMN did not reach the plain version's best dev loss")
