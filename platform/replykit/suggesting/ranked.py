"""`ranker`: the team's templates, in the order that a trained ranker gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from statistics import median

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from replykit.features.batch import Batch
from replykit.features.example import Example
from replykit.features.featurizer import Featurizer
from replykit.graphs.ranker import RankerGraphs
from replykit.models.ranker import Ranker
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import bind, blank, unambiguous
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.engines import graphs_of, load_network
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.recent import Recent
from replykit.templates.template import Template
from replykit.text.tokens import fold
from replykit.training.batching import chunks
from replykit.training.hardware import best_device, threads_for

_BATCH = 64
_REPLIES = 1 << 15
_CHATS = 256
_LISTS = 64

Vectors = NDArray[np.float32]


class Ranked:
    def __init__(self, bundle: Bundle, weights: str = WEIGHTS, featurizer: Featurizer | None = None) -> None:
        self._device, self._hidden = best_device(), bundle.settings.model.hidden
        self._featurizer = featurizer or Featurizer.load(bundle.folder)
        self._network: Ranker = load_network(bundle, "ranker", weights, self._featurizer).to(self._device)
        self._graphs = RankerGraphs(folder) if (folder := graphs_of(bundle, "ranker")) else None
        self._replies = Recent(self._encode_replies, _REPLIES)
        self._chats = Recent(self._encode_chats, _CHATS)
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

    def _encode_chats(self, contexts: list[Context]) -> Iterable[Vectors]:
        if self._graphs:
            return [self._by_graphs(self._graphs, Example(context)) for context in contexts]
        return self._by_torch(self._network.encode_contexts, map(Example, contexts))

    def _by_graphs(self, graphs: RankerGraphs, example: Example) -> Vectors:
        turns, fields, _ = self._featurizer.sections(example, {})
        if len(turns) == 1:  # ONNX's attention refuses to read no earlier turns
            return next(self._by_torch(self._network.encode_contexts, [example]))
        return graphs.vector(turns, fields)

    def _encode_replies(self, texts: list[str]) -> Iterable[Vectors]:
        order = sorted(texts, key=len)
        vectors = self._by_torch(self._network.encode_replies, (Example(Context(()), reply=text) for text in order))
        return map(dict(zip(order, vectors, strict=True)).__getitem__, texts)

    def _by_torch(self, encode: Callable[[Batch], Tensor], examples: Iterable[Example]) -> Iterator[Vectors]:
        for some in chunks(examples, _BATCH):
            with torch.inference_mode(), threads_for(len(some), self._hidden):
                vectors = encode(self._featurizer.batch(some).to(self._device))
            yield from map(np.copy, vectors.cpu().numpy())


def _proposals(request: Request, chances: list[float]) -> list[Proposal]:
    own = unambiguous(request.context.placeholders())
    pairs = zip(request.templates, chances, strict=True)
    return [Proposal(bind(template.text, own), chance, "template") for template, chance in pairs]


def _counts(templates: Sequence[Template]) -> list[float]:
    """A template that a person wrote stands for no past reply, and is taken to be as common as a typical one."""
    typical = median([template.count for template in templates if template.count > 0] or [1])
    return [template.count if template.count > 0 else typical for template in templates]
