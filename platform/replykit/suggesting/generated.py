"""Replies written by a trained generator."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from replykit.catalog import model_kind
from replykit.decoding.search import Hypothesis, Step, beam_search, sample
from replykit.decoding.settings import DecodingSettings
from replykit.decoding.steering import Steering
from replykit.features.batch import UNKNOWN, Batch
from replykit.features.example import Example, memory_of
from replykit.features.featurizer import Copyable, Features, Featurizer
from replykit.layers.steps import Cache
from replykit.models.base import Generator
from replykit.models.drmn import Drmn
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import blank
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.rereading import reading_once
from replykit.suggesting.typed import Typed
from replykit.text.tokens import fold, tokenize
from replykit.training.hardware import best_device, threads_for

# What wording that no agent has used is worth, by its least probability: an unlikely one is an accident.
_NEW_WORDING = ((0.25, 1.0), (0.04, 0.4), (0.0, 0.0))
_LEAST_CHANCE = 1e-30
_KEPT = 32


class _Reading(NamedTuple):
    """What the network has made of some examples."""

    features: Features
    step: Step
    start: Cache
    encoded: Any


class Generated:
    def __init__(self, bundle: Bundle) -> None:
        self._settings = bundle.settings
        self._device = best_device()
        self.featurizer = Featurizer.load(bundle.folder)
        self._network = model_kind(bundle.model).build_network(self.featurizer.vocabulary, bundle.settings.model)
        self._network.load_state_dict(load_file(bundle.folder / WEIGHTS))
        self._network.to(self._device).eval()
        if isinstance(self._network, Drmn):
            self._network.read = reading_once(self._network.read, self._device)  # type: ignore[method-assign, assignment]
        self._read_one = lru_cache(_KEPT)(lambda example: self._read([example]))  # for its next keystroke

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        return self.write(requests, self._settings.decoding)[0]

    def write(
        self, requests: Sequence[Request], settings: DecodingSettings, stragglers: float = 0
    ) -> tuple[list[list[Proposal]], Any]:
        """The pools, and the network's encoding of the requests."""
        with torch.inference_mode(), threads_for(len(requests), self._settings.model.hidden):
            return self._write(requests, settings, stragglers)

    def _write(
        self, requests: Sequence[Request], settings: DecodingSettings, stragglers: float
    ) -> tuple[list[list[Proposal]], Any]:
        examples = [Example(request.context, memory_of(request.matches, self._settings.memory)) for request in requests]
        features, step, start, encoded = self._read_one(*examples) if len(examples) == 1 else self._read(examples)
        if not settings.samples:
            return [[] for _ in requests], encoded
        allowed = [self._allowed(one.typed, own) for one, own in zip(requests, features.copyable, strict=True)]
        steering = Steering(step, allowed)
        found = search(steering, start, requests, settings, self._settings.features.reply_words, stragglers)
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
        return pools, encoded

    @torch.inference_mode()
    def states(self, contexts: Sequence[Context]) -> NDArray:
        """[contexts, H] what DRMN makes of each chat before it reads any memory."""
        return self._read(list(map(Example, contexts))).encoded.chat.cpu().numpy()

    def _read(self, examples: Sequence[Example]) -> _Reading:
        features = self.featurizer.features(examples)
        return _Reading(features, *stepper(self._network, features.batch.to(self._device)))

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
    start: Cache,
    requests: Sequence[Request],
    settings: DecodingSettings,
    max_words: int,
    stragglers: float = 0,
) -> list[list[Hypothesis]]:
    if settings.method == "beam":
        return beam_search(step, start, settings.beams, max_words)
    seeds = [crc32(" ".join(request.context.texts()).encode()) for request in requests]
    return sample(step, start, seeds, settings.samples, settings.temperature, max_words, stragglers)


def stepper(network: Generator[Any], batch: Batch) -> tuple[Step, Cache, Any]:
    """A generator as search knows it, and its encoding of the batch."""
    encoded, start = network.encode(batch)

    def step(ids: Tensor, live: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        prediction, cache = network.decode(encoded, ids, live[..., None], cache)
        return prediction.distribution(batch.readings.shape[1]), cache

    return step, start, encoded
