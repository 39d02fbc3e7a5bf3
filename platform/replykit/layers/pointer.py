"""A pointer generator: each word is generated from the vocabulary or copied from a source."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import END, Section
from replykit.layers.attention import masked_softmax, pad, take, unpad


@dataclass(frozen=True)
class Source:
    """Words that can be attended to and copied."""

    states: Tensor  # [B, S, H]
    ids: Tensor  # [B, S]
    real: Tensor  # [B, S]

    @classmethod
    def of(cls, section: Section, words: Tensor, utterances: Tensor) -> "Source":
        """Each word's own state, from [W, H], plus that of its utterance in this section, from [B, N, H]."""
        first = torch.arange(len(utterances), device=words.device)[:, None] * utterances.shape[1]
        states = take(words, section.words) + take(utterances.flatten(0, 1), first + section.slots)
        return cls(states, section.ids, section.real)


@dataclass(frozen=True)
class Prediction:
    """The next word at each of R positions (DRMN's Eq. 14)."""

    generated: Tensor  # [R, writable] sums to 1
    gate: Tensor  # [R, 1] the chance of generating
    copied: Tensor  # [R, S] sums to 1 - gate
    copied_ids: Tensor  # [R, S]

    def chance_of(self, ids: Tensor) -> Tensor:
        ids, writable = ids[:, None], self.generated.shape[1]
        generated = self.generated.gather(1, ids.clamp_max(writable - 1)) * (ids < writable) * self.gate
        return generated[:, 0] + (self.copied * (self.copied_ids == ids)).sum(1)

    def distribution(self, size: int) -> Tensor:
        generated = functional.pad(self.generated * self.gate, (0, size - self.generated.shape[1]))
        return generated.scatter_add_(1, self.copied_ids, self.copied)


class Pointer(nn.Module):
    """Attention over one source, which can favour the word after those that were just written."""

    def __init__(self, state: int, hidden: int) -> None:
        super().__init__()
        self.query = nn.Linear(state, hidden)
        self.follow = nn.Linear(state, 2)
        nn.init.constant_(self.follow.bias, 1.0)

    def forward(self, states: Tensor, written: Tensor, live: Tensor, source: Source) -> tuple[Tensor, Tensor, Tensor]:
        """The weights [R, S], their ids [R, S] and the context [R, H].

        `states` [R, D] and the last two ids `written` [R, 2] belong to the R true entries of `live` [B, Q].
        """
        owners = live.nonzero()[:, 0]
        queries = self.query(states) * source.states.shape[2] ** -0.5
        scores = unpad(pad(queries, live) @ source.states.mT, live)
        ids = functional.pad(source.ids, (2, 0), value=END).index_select(0, owners)
        follows_one = ids[:, 1:-1] == written[:, 1:]
        follows_two = follows_one & (ids[:, :-2] == written[:, :1])
        bonus = self.follow(states)
        scores = scores + follows_one * bonus[:, :1] + follows_two * bonus[:, 1:]
        weights = masked_softmax(scores, source.real.index_select(0, owners))
        return weights, ids[:, 2:], unpad(pad(weights, live) @ source.states, live)


class PointerGenerator(nn.Module):
    def __init__(self, state: int, hidden: int, embedding: int, writable: int, sources: int, dropout: float) -> None:
        super().__init__()
        self.pointers = nn.ModuleList(Pointer(state, hidden) for _ in range(sources))
        self.mix = nn.Sequential(nn.Linear(state + (sources + 1) * hidden, state), nn.Tanh(), nn.Dropout(dropout))
        self.output = nn.Linear(state, embedding)
        self.bias = nn.Parameter(torch.zeros(writable))
        self.gate = nn.Linear(state, 1 + sources)

    def forward(
        self, states: Tensor, summary: Tensor, written: Tensor, live: Tensor, sources: Sequence[Source], words: Tensor
    ) -> Prediction:
        """`words` is the embedding, which doubles as the output layer. `Pointer` has the other shapes."""
        pointed = [pointer(states, written, live, s) for pointer, s in zip(self.pointers, sources, strict=True)]
        weights, ids, contexts = zip(*pointed, strict=True)
        mixed = self.mix(torch.cat([states, summary, *contexts], dim=1))
        logits = functional.linear(self.output(mixed), words[: len(self.bias)], self.bias)  # Eq. 12
        usable = functional.pad(torch.stack([w.sum(1) > 0 for w in weights], dim=1), (1, 0), value=True)
        generate, *shares = masked_softmax(self.gate(mixed), usable).split(1, dim=1)  # Eq. 13
        copied = torch.cat([w * share for w, share in zip(weights, shares, strict=True)], dim=1)
        return Prediction(logits.float().softmax(1), generate, copied, torch.cat(ids, dim=1))
