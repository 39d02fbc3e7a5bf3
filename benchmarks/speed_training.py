"""How much sooner DRMN learns than its plain version, from the same features. Uses a GPU if there is one.

    python benchmarks/speed_training.py CORPUS [--recipe paper] [--chats N] [--epochs N]

The memory is BM25's for both, whatever the recipe's reranker.
"""

import argparse
import gc
import random
import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from corpus import ROLE, read_chats
from plain_drmn import PlainDrmn
from ratios import show
from replykit.features.example import chat_examples, recall_chat
from replykit.features.featurizer import Featurizer
from replykit.layers.embedding import start_from
from replykit.models.drmn import Drmn
from replykit.privacy.lexicon import Lexicon
from replykit.retrieval.bm25 import Bm25
from replykit.training.batching import chunks, shuffled_batches
from replykit.training.hardware import best_device, keep_freed_memory
from replykit.training.loop import Training
from replykit_jobs.recipes import read_settings
from replykit_jobs.word_vectors import word_vectors

_DEV_SHARE = 5  # a chat of dev for each five of train, and at most:
_DEV_CHATS = 300
_LOADERS = 4  # processes that make the plain version's batches, where a GPU leaves the cores free
_LOOKS_IN_AN_EPOCH = 3

Curve = list[tuple[int, float, float]]  # replies seen, seconds of training, and the dev loss then


class Race:
    def __init__(self, corpus: Path, chats: int | None, epochs: int, recipe: str | None = None) -> None:
        self.settings = settings = read_settings(recipe, {"training.epochs": epochs, "training.cuda_graphs": True})
        self.device = best_device()
        train = read_chats(corpus, "train")[:chats]
        dev = read_chats(corpus, "dev")[: min(len(train) // _DEV_SHARE, _DEV_CHATS)]
        lexicon, index = Lexicon.fit(train, ROLE, settings.privacy), Bm25.build(train, ROLE)
        self.featurizer = Featurizer.fit(
            lambda: train, ROLE, settings.features, lexicon, settings.privacy.min_customers
        )
        self.train, held_out = (
            [chat_examples(chat, ROLE, recall_chat(index, chat, ROLE, settings.memory)) for chat in split]
            for split in (train, dev)
        )
        self.size, self.replies = settings.training.batch_size, sum(map(len, self.train))
        batches = map(self.featurizer.batch, chunks(chain.from_iterable(held_out), self.size))
        self.dev = [batch.to(self.device) for batch in batches]
        self._every = max(self.replies // self.size // _LOOKS_IN_AN_EPOCH, 1)
        self._vectors = None
        if settings.model.word2vec:
            self._vectors = word_vectors(train, self.featurizer.vocabulary, settings.model.embedding, 0)
        for kind in (Drmn, PlainDrmn):  # neither is to pay for starting the libraries
            self._new(kind).loss(self.dev[0])[0].backward()
        gc.freeze()  # nor for walking a whole corpus's examples

    def ours(self) -> Curve:
        training = Training(self._new(Drmn), self.settings.training, self.replies)
        curve, look = self._watch(training.averaged)
        training.fit(
            lambda epoch: map(self.featurizer.batch, shuffled_batches(self.train, self.size, epoch)), list, look
        )
        return curve

    def plain(self) -> Curve:
        """AdamW at the recipe's one rate, with the same fall over the second half."""
        model, settings = self._new(PlainDrmn), self.settings.training
        optimizer = torch.optim.AdamW(model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay)
        examples, generator = list(chain.from_iterable(self.train)), random.Random(0)
        order = [one for _ in range(settings.epochs or 1) for one in generator.sample(examples, len(examples))]
        loaders = {"num_workers": _LOADERS, "multiprocessing_context": "fork"} if self.device.type == "cuda" else {}
        batches = iter(DataLoader(order, self.size, collate_fn=self.featurizer.batch, **loaders))
        curve, look = self._watch(model)
        for step, batch in enumerate(batches, 1):
            left = 1 - step * self.size / len(order)
            optimizer.param_groups[0]["lr"] = settings.learning_rate * min(max(2 * left, 0.05), 1)
            total, count = model.loss(batch.to(self.device))
            (total / count).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
            look(step)
        return curve

    def _new(self, kind: type[Drmn]) -> Drmn:
        torch.manual_seed(0)
        model = kind(self.featurizer.vocabulary.sizes, self.settings.model)
        if self._vectors is not None:
            start_from(model, self._vectors)
        return model.to(self.device)

    def _watch(self, model: Drmn) -> tuple[Curve, Callable[[int], None]]:
        """A curve, and what to call after each step to draw it. Judging is not timed."""
        curve, spent, since = [], 0.0, time.perf_counter()

        def look(step: int) -> None:
            nonlocal spent, since
            if step % self._every == 0:
                torch.get_device_module(self.device).synchronize()
                spent += time.perf_counter() - since
                curve.append((step * self.size, spent, self._dev_loss(model)))
                since = time.perf_counter()

        return curve, look

    @torch.no_grad()
    def _dev_loss(self, model: Drmn) -> float:
        training = model.training
        total, count = torch.tensor([model.eval().loss(batch) for batch in self.dev]).sum(0)
        model.train(training)
        return float(total / count)


def run(corpus: Path, chats: int | None, epochs: int, recipe: str | None = None) -> None:
    keep_freed_memory()
    race = Race(corpus, chats, epochs, recipe)
    where = torch.cuda.get_device_name() if race.device.type == "cuda" else "the CPU"
    plain, ours = race.plain(), race.ours()
    _, reached, best = min(plain, key=lambda point: point[2])
    rates = [[replies / spent] for replies, spent, _ in (ours[-1], plain[-1])]
    show(f"Training on {race.replies:,} replies on {where}, DRMN / plain", *rates, "replies a second")
    print(f"Best dev loss: plain {best:.3f}, DRMN {min(loss for *_, loss in ours):.3f}")
    if soon := [spent for _, spent, loss in ours if loss <= best]:
        show("Time to the plain version's best dev loss, plain / DRMN", [reached], soon[:1], "s")
    else:
        print("DRMN did not reach the plain version's best dev loss")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--recipe")
    parser.add_argument("--chats", type=int, help="default: all")
    parser.add_argument("--epochs", type=int, default=12)
    run(**vars(parser.parse_args()))
