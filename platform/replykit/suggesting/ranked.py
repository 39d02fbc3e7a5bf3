"""`ranker`: the team's templates, in the order that a trained ranker gives them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from statistics import median

import torch
from safetensors.torch import load_file
from torch import Tensor

from replykit.features.batch import Batch
from replykit.features.example import Example
from replykit.features.featurizer import Featurizer
from replykit.models.ranker import Ranker
from replykit.privacy.chat import Context
from replykit.privacy.placeholders import bind, blank, unambiguous
from replykit.registry.bundle import WEIGHTS, Bundle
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


class Ranked:
    def __init__(self, bundle: Bundle, weights: str = WEIGHTS, featurizer: Featurizer | None = None) -> None:
        self._device, self._hidden = best_device(), bundle.settings.model.hidden
        self._featurizer = featurizer or Featurizer.load(bundle.folder)
        self._network = Ranker(self._featurizer.vocabulary.sizes, bundle.settings.model)
        self._network.load_state_dict(load_file(bundle.folder / weights))
        self._network.to(self._device).eval()
        self._replies = Recent(self._encode_replies, _REPLIES)
        self._chats = Recent(self._encode_chats, _CHATS)
        self._matrix = lru_cache(_LISTS)(self.reply_vectors)

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        """A proposal for each of a request's templates, in their order."""
        return list(map(_proposals, requests, self._chances(requests)))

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

    @torch.inference_mode()
    def scores(self, contexts: Sequence[Context], texts_for_each: Sequence[Sequence[str]]) -> list[list[float]]:
        """Logits that say how specific each reply is to its chat, not how likely. Compare them within one chat."""
        chats = iter(self._chats([context for context, texts in zip(contexts, texts_for_each, strict=True) if texts]))
        return [(self._matrix(tuple(texts)) @ next(chats)).tolist() if texts else [] for texts in texts_for_each]

    @torch.inference_mode()
    def chat_vectors(self, contexts: Sequence[Context]) -> Tensor:
        return torch.stack(self._chats(contexts))

    @torch.inference_mode()
    def reply_vectors(self, texts: Sequence[str]) -> Tensor:
        """A reply's dot product with a chat's vector is its logit there."""
        return torch.stack(self._replies(list(map(blank, texts))))

    def _chances(self, requests: Sequence[Request]) -> Iterator[list[float]]:
        texts = [[template.text for template in request.templates] for request in requests]
        for request, logits in zip(requests, self.scores([one.context for one in requests], texts), strict=True):
            yield (torch.tensor(logits, dtype=torch.float64) + _log_counts(request.templates)).softmax(0).tolist()

    def _encode_chats(self, contexts: list[Context]) -> Iterator[Tensor]:
        for some in chunks(contexts, _BATCH):
            with threads_for(len(some), self._hidden):
                vectors = self._network.encode_contexts(self._batch(map(Example, some)))
            yield from vectors

    def _encode_replies(self, texts: list[str]) -> Iterable[Tensor]:
        vectors: dict[str, Tensor] = {}
        for some in chunks(sorted(texts, key=len), _BATCH):
            batch = self._batch(Example(Context(()), reply=text) for text in some)
            vectors.update(zip(some, map(torch.clone, self._network.encode_replies(batch)), strict=True))
        return map(vectors.__getitem__, texts)

    def _batch(self, examples: Iterable[Example]) -> Batch:
        return self._featurizer.batch(list(examples)).to(self._device)


def _proposals(request: Request, chances: list[float]) -> list[Proposal]:
    own = unambiguous(request.context.placeholders())
    pairs = zip(request.templates, chances, strict=True)
    return [Proposal(bind(template.text, own), chance, "template") for template, chance in pairs]


def _log_counts(templates: Sequence[Template]) -> Tensor:
    """A template that a person wrote stands for no past reply, and is taken to be as common as a typical one."""
    typical = median([template.count for template in templates if template.count > 0] or [1])
    return torch.tensor([template.count if template.count > 0 else typical for template in templates]).log()
