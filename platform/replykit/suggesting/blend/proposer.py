"""The blend's pool."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from numpy.typing import NDArray

from replykit.decoding.search import STRAGGLERS, Pruning
from replykit.privacy.lexicon import units
from replykit.privacy.placeholders import rebind
from replykit.registry.bundle import Bundle
from replykit.retrieval.archive import Archive
from replykit.retrieval.retriever import Match
from replykit.suggesting.aside import aside
from replykit.suggesting.blend.networks import Networks
from replykit.suggesting.blend.pool import Gathering, Pool
from replykit.suggesting.blend.recall import REPLIES_KEPT, Recall
from replykit.suggesting.blend.stakes import Stakes
from replykit.suggesting.blend.traces import Traces
from replykit.suggesting.blend.weights import Weights
from replykit.suggesting.proposer import Proposal, Request

PRETRAINED = "pretrained.safetensors"
_PRUNING = Pruning(rarest=0.2, stragglers=STRAGGLERS)  # the memory has the rare wordings
_ENOUGH_BEGUN = 20  # remembered replies that begin as typed, with which a completion needs no samples
_TYPED_SHARE = 4  # a completion has less left to guess, and gets a quarter of the samples


class Blend:
    def __init__(self, bundle: Bundle) -> None:
        self.weights = Weights.load(bundle.folder)
        self._role = bundle.reply_role
        self._settings = settings = bundle.settings.blend
        self._decoding = bundle.settings.decoding
        self._networks = Networks(bundle)
        self._pretrained = None
        if settings.pretrained:
            from replykit.suggesting.prompted import Prompted  # transformers is slow to import

            self._pretrained = Prompted(bundle, PRETRAINED)
        traces = Traces.load(bundle.folder)
        self._rarity = traces.rarity()
        self._recall = Recall(traces, bundle.reply_role, settings.habits)
        self._stakes = lru_cache(1)(Stakes)

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        return list(map(self.weights.apply, self.pools(requests)))

    def warm(self, archive: Archive) -> None:
        """Read the memory's latest replies now, which queries would otherwise wait for."""

        def matches() -> Iterator[Match]:
            # In turns with the network, as a long stretch of Python would hold up another thread's answers.
            for row in range(len(archive))[::-1][:REPLIES_KEPT]:
                match = Match(archive.chat(int(archive.chat_of[row])), int(archive.positions[row]), 0)
                units(rebind(self._recall.reply_of(archive, match).text, {}))
                yield match

        self._networks.generated.read_ahead(matches())

    def pools(self, requests: Sequence[Request]) -> list[Pool]:
        wanted = list(map(self._samples, requests))
        pools = {}
        for samples in set(wanted):
            alike = [request for request, own in zip(requests, wanted, strict=True) if own == samples]
            pools[samples] = iter(self._pools(alike, samples))
        return [next(pools[samples]) for samples in wanted]

    def _samples(self, request: Request) -> int:
        if not request.typed:
            return math.ceil(self._settings.samples * self._stakes(request.archive).share(request.matches))
        enough = len(self._recall.begun(request)) >= _ENOUGH_BEGUN
        return 0 if enough else max(self._settings.samples // _TYPED_SHARE, 1)

    def _pools(self, requests: Sequence[Request], samples: int) -> list[Pool]:
        generated, nothing = self._networks.generated, [list[Proposal]() for _ in requests]
        readings = generated.read(requests)
        states = [state for reading in readings for state in reading.states]
        past = aside(partial(self._past, requests, states), bool(samples) and generated.has_graphs)
        written = generated.write(requests, readings, replace(self._decoding, samples=samples), _PRUNING)
        pretrained = self._pretrained.propose(requests) if self._pretrained and samples else nothing
        gatherings, templates = past()
        return list(map(Gathering.pool, gatherings, written, templates, pretrained, strict=True))

    def _past(self, requests: Sequence[Request], states: list[NDArray]) -> tuple[list[Gathering], list[list[Proposal]]]:
        """The retrieved replies, and the templates."""
        ranked, vectors = self._networks.ranked, self._networks.chat_vectors([one.context for one in requests])
        templates = ranked.best(requests, self._settings.templates) if ranked else [[] for _ in requests]
        found = zip(requests, map(self._recall.find, requests, states, vectors, strict=True), strict=True)
        return [Gathering(request, recalled, self._rarity, self._role) for request, recalled in found], templates
