"""`ranker`: the team's templates, in the order that a trained ranker gives them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import median

import numpy as np
from numpy.typing import NDArray

from replykit.features.featurizer import Featurizer
from replykit.graphs.graph import graphs_of
from replykit.graphs.ranker import RankerGraphs
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import bind, blank, unambiguous
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.recent import Recent
from replykit.templates.template import Template
from replykit.text.tokens import fold

_REPLIES = 1 << 15
_CHATS = 256
_LISTS = 64

Vectors = NDArray[np.float32]


class Ranked:
    def __init__(self, bundle: Bundle, weights: str = WEIGHTS, featurizer: Featurizer | None = None) -> None:
        featurizer = featurizer or Featurizer.load(bundle.folder)
        if folder := graphs_of(bundle.folder, "ranker"):
            network: RankerGraphs | TorchRanker = RankerGraphs(folder, featurizer)
        else:
            from replykit.suggesting.by_torch import TorchRanker

            network = TorchRanker(bundle, "ranker", weights, featurizer)
        self._replies = Recent(network.replies, _REPLIES)
        self._chats = Recent(network.chats, _CHATS)
        self._matrix = lru_cache(_LISTS)(self.reply_vectors)

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        """A proposal for each of a request's templates, in their order."""
        return list(map(_proposals, requests, self._chances(requests), strict=True))

    def best(self, requests: Sequence[Request], most: int) -> list[list[Proposal]]:
        """The likeliest of those that go on from what has been typed."""
        found = []
        for request, chances in zip(requests, self._chances(requests), strict=True):
            own, typed, best = unambiguous(request.context.placeholders()), request.typed.folded, []
            for at in sorted(range(len(chances)), key=chances.__getitem__, reverse=True):
                text = bind(request.templates[at].text, own)
                if not typed or fold(text).startswith(typed):
                    best.append(Proposal(text, chances[at], "template"))
                    if len(best) == most:
                        break
            found.append(best)
        return found

    def scores(self, contexts: Sequence[Context], texts_for_each: Sequence[Sequence[str]]) -> list[list[float]]:
        """Logits that say how specific each reply is to its chat, not how likely. Compare them within one chat."""
        chats = iter(self._chats([context for context, texts in zip(contexts, texts_for_each, strict=True) if texts]))
        return [(self._matrix(tuple(texts)) @ next(chats)).tolist() if texts else [] for texts in texts_for_each]

    def chat_vectors(self, contexts: Sequence[Context]) -> Vectors:
        return np.array(self._chats(contexts))

    def reply_vectors(self, texts: Sequence[str]) -> Vectors:
        """A reply's dot product with a chat's vector is its logit there."""
        return np.array(self._replies(list(map(blank, texts))))

    def _chances(self, requests: Sequence[Request]) -> Iterator[list[float]]:
        texts = [[template.text for template in request.templates] for request in requests]
        for request, logits in zip(requests, self.scores([one.context for one in requests], texts), strict=True):
            odds = np.exp(np.subtract(logits, max(logits, default=0))) * _counts(request.templates)
            yield (odds / odds.sum()).tolist()


def _proposals(request: Request, chances: list[float]) -> list[Proposal]:
    own = unambiguous(request.context.placeholders())
    pairs = zip(request.templates, chances, strict=True)
    return [Proposal(bind(template.text, own), chance, "template") for template, chance in pairs]


def _counts(templates: Sequence[Template]) -> list[float]:
    """A template that a person wrote stands for no past reply, and is taken to be as common as a typical one."""
    typical = median([template.count for template in templates if template.count > 0] or [1])
    return [template.count if template.count > 0 else typical for template in templates]
