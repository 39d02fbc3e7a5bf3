"""Output layers for decoders that cannot copy.

Such a decoder writes from its vocabulary, where a private word is open only to an example that holds it. It learns
`<unk>` for a word that has no embedding. For a placeholder it has two outputs: the blank, `{order_id}`, and "the order
id of this chat", which exists wherever the example holds just one.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import FIRST_BLANK, Sizes
from replykit.layers.attention import take


@dataclass(frozen=True)
class Spelling:
    """What each example may write beyond the words that are open to all: its C own ids."""

    readings: Tensor  # [B, ids] as the batch has them
    columns: Tensor  # [B, ids] the nearest id to each that can be written
    private: Tensor  # [P] the rows of the embedding that any of the examples opens
    slots: Tensor  # [B, C] each own id's place among the kinds of value and then those P, or -1

    @classmethod
    def of(cls, readings: Tensor, sizes: Sizes) -> Spelling:
        own = readings[:, sizes.writable :]
        kinds = torch.arange(sizes.blanks, device=readings.device)
        is_kind = own[..., None] == FIRST_BLANK + kinds  # [B, C, blanks]
        alone = (is_kind & (is_kind.sum(1, keepdim=True) == 1)).any(2)
        private = own[own >= sizes.writable].unique()
        slots = (own - FIRST_BLANK).where(alone, -1)
        slots = slots.where(own < sizes.writable, sizes.blanks + torch.searchsorted(private, own.contiguous()))
        ids = sizes.writable + torch.arange(own.shape[1], device=readings.device)
        return cls(readings, torch.cat([readings[:, : sizes.writable], own.where(slots < 0, ids)], 1), private, slots)


@dataclass(frozen=True)
class Spelled:
    """The next word at each of R positions."""

    chances: Tensor  # [R, ids]
    owners: Tensor  # [R]
    spelling: Spelling

    def chance_of(self, ids: Tensor) -> Tensor:
        return self.chances.gather(1, self.spelling.columns[self.owners, ids][:, None])[:, 0]

    def distribution(self, size: int) -> Tensor:
        return self.chances


class TiedOutput(nn.Module):
    """Logits over the writable words, from the word embedding itself."""

    def __init__(self, state: int, embedding: int, sizes: Sizes) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(state), nn.Linear(state, embedding))
        self.bias = nn.Parameter(torch.zeros(sizes.writable))

    def forward(self, states: Tensor, words: Tensor) -> Tensor:
        return functional.linear(self.project(states), words[: len(self.bias)], self.bias).float()


class SpellingOutput(nn.Module):
    def __init__(self, state: int, embedding: int, sizes: Sizes) -> None:
        super().__init__()
        self.vocabulary = TiedOutput(state, embedding, sizes)
        self.values = nn.Linear(state, sizes.blanks)

    def forward(self, states: Tensor, words: Tensor, spelling: Spelling, owners: Tensor) -> Tensor:
        """[..., R, state] -> chances [..., R, ids]."""
        logits = self.vocabulary(states, words)
        # A value is wanted much where its blank is, so it starts from the blank's logit.
        values = logits.narrow(-1, FIRST_BLANK, self.values.out_features) + self.values(states)
        private = self.vocabulary.project(states) @ take(words, spelling.private).T
        slots = take(spelling.slots, owners).expand(*states.shape[:-1], -1)
        own = torch.cat([values, private], dim=-1).gather(-1, slots.clamp_min(0))
        return torch.cat([logits, own.masked_fill(slots < 0, -torch.inf)], dim=-1).softmax(-1)
