"""Replies written by a trained generator."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from numpy.typing import NDArray

from replykit.decoding.search import LIGHT, Hypothesis, Pruning, Rows, Step, beam_search, sample
from replykit.decoding.settings import DecodingSettings
from replykit.decoding.steering import Steering
from replykit.features.batch import UNKNOWN
from replykit.features.example import Example, memory_of
from replykit.features.featurizer import Copyable, Features, Featurizer
from replykit.graphs.drmn import DrmnGraphs
from replykit.graphs.graph import graphs_of
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import blank
from replykit.registry.bundle import Bundle
from replykit.retrieval.retriever import Match
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.typed import Typed
from replykit.text.tokens import fold, tokenize
from replykit.training.batching import chunks

if TYPE_CHECKING:  # torch takes seconds to import, and more memory than all the rest
    from replykit.suggesting.by_torch import TorchGenerator

# What wording that no agent has used is worth, by its least probability: an unlikely one is an accident.
_NEW_WORDING = ((0.25, 1.0), (0.04, 0.4), (0.0, 0.0))
_LEAST_CHANCE = 1e-30
_KEPT = 32


class Reading(NamedTuple):
    """What the network has made of some examples."""

    examples: Sequence[Example]
    features: Features
    step: Step
    start: Rows
    states: NDArray  # what DRMN makes of each chat before it reads any memory. Empty for any other network


class Generated:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._settings = bundle, bundle.settings
        self.featurizer = Featurizer.load(bundle.folder)
        folder = graphs_of(bundle.folder, "drmn")
        self._network = DrmnGraphs(folder) if folder else self._by_torch
        self.has_graphs = bool(folder)
        self._read_one = lru_cache(_KEPT)(lambda example: self._read([example]))  # for its next keystroke

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        return self.write(requests, self.read(requests), self._settings.decoding)

    def read_ahead(self, matches: Iterable[Match]) -> None:
        """The turns round these, which a query's memory may hold."""
        if isinstance(self._network, DrmnGraphs):
            examples = (Example(Context(()), memory_of([match], self._settings.memory)) for match in matches)
            self._network.read_ahead(item.said for one in examples for item in self.featurizer.sections(one, {})[2])

    def read(self, requests: Sequence[Request]) -> list[Reading]:
        examples = [Example(request.context, memory_of(request.matches, self._settings.memory)) for request in requests]
        with self._network.running(len(requests)):
            return [self._read_one(*some) if len(some) == 1 else self._read(some) for some in self._batches(examples)]

    def write(
        self, requests: Sequence[Request], readings: list[Reading], settings: DecodingSettings, pruning: Pruning = LIGHT
    ) -> list[list[Proposal]]:
        if not settings.samples:
            return [[] for _ in requests]
        with self._network.running(len(requests)):
            pairs = zip(self._batches(requests), readings, strict=True)
            return [pool for some, reading in pairs for pool in self._write(some, reading, settings, pruning)]

    def _batches[T](self, items: Sequence[T]) -> Iterator[list[T]]:
        """A graph reads one example."""
        return chunks(items, 1 if self.has_graphs else len(items))

    def _write(
        self, requests: Sequence[Request], reading: Reading, settings: DecodingSettings, pruning: Pruning
    ) -> list[list[Proposal]]:
        examples, features, step, start, _ = reading
        allowed = [self._allowed(one.typed, own) for one, own in zip(requests, features.copyable, strict=True)]
        steering = Steering(step, allowed)
        found = search(steering, start, requests, settings, self._settings.features.reply_words, pruning)
        pools = []
        for at, replies in enumerate(found):
            typed, chance = requests[at].typed, max(steering.chances[at], _LEAST_CHANCE)
            fixed = len(allowed[at]) - bool(typed.begun)
            written = [reply.ids for reply in replies]
            start_text, *texts = self.featurizer.write(
                [written[0][:fixed], *written], examples[at], features.copyable[at]
            )
            pools.append(
                [
                    Proposal(
                        _after(typed, text[len(start_text) :], reply.ids[fixed : fixed + 1] == [UNKNOWN]),
                        reply.probability * chance,
                        "generated",
                        self._worth(reply, len(allowed[at])),
                    )
                    for text, reply in zip(texts, replies, strict=True)
                ]
            )
        return pools

    def states(self, contexts: Sequence[Context]) -> NDArray:
        """[contexts, H] what DRMN makes of each chat before it reads any memory."""
        with self._by_torch.running(len(contexts)):
            return self._by_torch.stepper(self.featurizer.features(list(map(Example, contexts))))[-1]

    def _read(self, examples: Sequence[Example]) -> Reading:
        features = self.featurizer.features(examples)
        return Reading(examples, features, *self._network.stepper(features))

    @cached_property
    def _by_torch(self) -> TorchGenerator:
        from replykit.suggesting.by_torch import TorchGenerator

        return TorchGenerator(self._bundle, self.featurizer)

    def _allowed(self, typed: Typed, copyable: Copyable) -> list[list[int]]:
        """The ids that each of the reply's first tokens may have."""
        vocabulary = self.featurizer.vocabulary
        head = tokenize(typed.head.rstrip())[-(self._settings.features.reply_words // 2) :]
        allowed = [
            [vocabulary.writing(token) or copyable.get(token) or vocabulary.writing(blank(token)) or UNKNOWN]
            for token in head
        ]
        if begun := fold(typed.begun):
            copied = (n for token, n in copyable.items() if token.startswith(begun) or token in typed.values)
            allowed.append([*vocabulary.beginning(begun), *copied] or [UNKNOWN])
        return allowed

    def _worth(self, reply: Hypothesis, typed: int) -> float:
        """Of the part that the agent has not typed."""
        if not reply.finished or UNKNOWN in reply.ids[typed:]:
            return 0
        if self.featurizer.phrasebook.knows(reply.ids, since=typed):
            return 1
        return next(worth for least, worth in _NEW_WORDING if reply.probability >= least)


def _after(typed: Typed, rest: str, unknown_word: bool) -> str:
    """The typed words as they were typed, and then the rest. A begun word that the model lacks is taken as whole."""
    if typed.begun:
        rest = typed.begun + rest.lstrip().removeprefix("<unk>") if unknown_word else rest.lstrip()
        return typed.head + rest
    return typed.head.rstrip() + rest


def search(
    step: Step,
    start: Rows,
    requests: Sequence[Request],
    settings: DecodingSettings,
    max_words: int,
    pruning: Pruning = LIGHT,
) -> list[list[Hypothesis]]:
    if settings.method == "beam":
        return beam_search(step, start, settings.beams, max_words)
    seeds = [crc32(" ".join(request.context.texts()).encode()) for request in requests]
    return sample(step, start, seeds, settings.samples, settings.temperature, max_words, pruning)
