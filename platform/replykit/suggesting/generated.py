"""Replies written by a trained generator."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import torch
from numpy.typing import NDArray

from replykit.decoding.search import LIGHT, Hypothesis, Pruning, Rows, Step, beam_search, sample
from replykit.decoding.settings import DecodingSettings
from replykit.decoding.steering import Steering
from replykit.features.batch import UNKNOWN
from replykit.features.example import Example, memory_of
from replykit.features.featurizer import Copyable, Features, Featurizer
from replykit.graphs.drmn import DrmnGraphs
from replykit.models.drmn import Encoded
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import blank
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.engines import graphs_of, load_network, stepper
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.typed import Typed
from replykit.text.tokens import fold, tokenize
from replykit.training.hardware import best_device, threads_for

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
        self._settings, self._device = bundle.settings, best_device()
        self.featurizer = Featurizer.load(bundle.folder)
        self._network = load_network(bundle, bundle.model, WEIGHTS, self.featurizer).to(self._device)
        self._graphs = DrmnGraphs(folder) if (folder := graphs_of(bundle, "drmn")) else None
        self.frees_python = bool(self._graphs)  # for most of the time that it writes
        self._read_one = lru_cache(_KEPT)(lambda example: self._read([example]))  # for its next keystroke

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        return self.write(requests, self.read(requests), self._settings.decoding)

    def read(self, requests: Sequence[Request]) -> list[Reading]:
        """One for each request if graphs run the network, and else one for all."""
        examples = [Example(request.context, memory_of(request.matches, self._settings.memory)) for request in requests]
        if self._graphs:
            return list(map(self._read_one, examples))
        with torch.inference_mode(), threads_for(len(requests), self._settings.model.hidden):
            return [self._read_one(*examples) if len(examples) == 1 else self._read(examples)]

    def write(
        self, requests: Sequence[Request], readings: list[Reading], settings: DecodingSettings, pruning: Pruning = LIGHT
    ) -> list[list[Proposal]]:
        if not settings.samples:
            return [[] for _ in requests]
        if self._graphs:
            pairs = zip(requests, readings, strict=True)
            return [self._write([request], reading, settings, pruning)[0] for request, reading in pairs]
        with torch.inference_mode(), threads_for(len(requests), self._settings.model.hidden):
            return self._write(requests, readings[0], settings, pruning)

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

    @torch.inference_mode()
    def states(self, contexts: Sequence[Context]) -> NDArray:
        """[contexts, H] what DRMN makes of each chat before it reads any memory."""
        return self._by_torch(self.featurizer.features(list(map(Example, contexts))))[-1]

    def _read(self, examples: Sequence[Example]) -> Reading:
        features = self.featurizer.features(examples)
        return Reading(examples, features, *(self._graphs.stepper if self._graphs else self._by_torch)(features))

    def _by_torch(self, features: Features) -> tuple[Step, Rows, NDArray]:
        step, start, encoded = stepper(self._network, features.batch.to(self._device))
        states = encoded.chat if isinstance(encoded, Encoded) else torch.empty(len(features.batch), 0)
        return step, start, states.cpu().numpy()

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
