"""The transformer's blocks (Vaswani et al., 2017). Only attention itself sees padding.

Each block normalises its input, not its output, and so needs no long warm-up.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.layers.attention import AttentionPool, pad, scaled_sums, unpad
from replykit.layers.embedding import Positioned
from replykit.layers.sections import Words
from replykit.layers.steps import Cache, Steps


@dataclass(frozen=True)
class Shape:
    hidden: int
    heads: int
    depth: int
    dropout: float


@dataclass(frozen=True)
class Keyed:
    """A source, ready for one `Attention` to read at every step."""

    pairs: Tensor  # [B, S, keys and values]
    real: Tensor  # [B, S]


class Attention(nn.Module):
    """Multi-head attention, with its residual."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.heads * math.ceil(shape.hidden / shape.heads)
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.hidden)
        self.queries = nn.Linear(shape.hidden, width)
        self.pairs = nn.Linear(shape.hidden, 2 * width, bias=False)
        self.output = nn.Sequential(nn.Linear(width, shape.hidden), nn.Dropout(shape.dropout))

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        """Each row [W, H] attends to its own sequence."""
        normed = self.norm(rows)
        return rows + self._attend(normed, real, pad(self.pairs(normed), real), real[:, None])

    def extend(self, rows: Tensor, steps: Steps, past: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """Each row attends to its reply so far. `past` holds the keys and values of earlier calls, and grows."""
        normed = self.norm(rows)
        past = torch.cat([past, pad(self.pairs(normed), steps.by_reply)], dim=1)
        return rows + self._attend(normed, steps.by_reply, past, visible), past

    def no_past(self, examples: int) -> Tensor:
        return self.pairs.weight.new_zeros(examples, 0, self.pairs.out_features)

    def keyed(self, rows: Tensor, real: Tensor) -> Keyed:
        return Keyed(pad(self.pairs(rows), real), real)

    def across(self, rows: Tensor, steps: Steps, source: Keyed) -> Tensor:
        """Each row attends to its example's source, which all the example's replies share."""
        return rows + self._attend(self.norm(rows), steps.by_example, source.pairs, source.real[:, None])

    def _attend(self, rows: Tensor, real: Tensor, pairs: Tensor, visible: Tensor) -> Tensor:
        parts = (pad(self.queries(rows), real), *pairs.chunk(2, dim=2))
        queries, keys, values = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        read = functional.scaled_dot_product_attention(queries, keys, values, visible[:, None])
        return self.output(unpad(read.transpose(1, 2).flatten(2), real))


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(shape.hidden),
            nn.Linear(shape.hidden, 2 * shape.hidden),
            nn.ReLU(inplace=True),
            nn.Linear(2 * shape.hidden, shape.hidden),
            nn.Dropout(shape.dropout),
        )

    def forward(self, rows: Tensor) -> Tensor:
        return rows + self.layers(rows)


class Encoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(shape) for _ in range(shape.depth))
        self.feed_forwards = nn.ModuleList(FeedForward(shape) for _ in range(shape.depth))
        self.norm = nn.LayerNorm(shape.hidden)

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        """[W, H], the true entries of `real` [sequences, longest] -> [W, H]."""
        if rows.shape[0]:
            for attention, feed_forward in zip(self.attentions, self.feed_forwards, strict=True):
                rows = feed_forward(attention(rows, real))
        return self.norm(rows)


class PooledEncoder(nn.Module):
    """One vector for each sequence of words."""

    def __init__(self, inputs: int, shape: Shape) -> None:
        super().__init__()
        self.positioned = Positioned(inputs, shape.hidden)
        self.encoder = Encoder(shape)
        self.pool = AttentionPool(shape.hidden)
        self.bag = nn.Linear(inputs, shape.hidden, bias=False)

    def forward(self, inputs: Tensor, words: Words) -> Tensor:
        """The words' plain sum is added: attention soon settles on a few, and then cannot learn that others matter."""
        states = self.encoder(self.positioned.place(inputs, words.positions), words.real)
        return self.pool(states, words.lengths) + self.bag(scaled_sums(inputs, words.lengths))


class Decoder(nn.Module):
    def __init__(self, inputs: int, shape: Shape) -> None:
        super().__init__()
        self.positioned = Positioned(inputs, shape.hidden)
        self.attentions = [Attention(shape) for _ in range(shape.depth)]
        self.crossings = [Attention(shape) for _ in range(shape.depth)]
        self.feed_forwards = [FeedForward(shape) for _ in range(shape.depth)]
        self.blocks = nn.ModuleList([*self.attentions, *self.crossings, *self.feed_forwards])

    def start(self, source: Tensor, real: Tensor) -> tuple[list[Keyed], Cache]:
        return [crossing.keyed(source, real) for crossing in self.crossings], empty_cache(self.attentions, real)

    def forward(self, inputs: Tensor, steps: Steps, sources: list[Keyed], cache: Cache) -> tuple[Tensor, Cache]:
        rows = self.positioned.place(inputs, steps.positions(cache["seen"].sum(1)))
        seen, visible = causal_mask(cache["seen"], steps)
        kept = {"seen": seen}
        for level, source in enumerate(sources):
            rows, kept[f"past{level}"] = self.attentions[level].extend(rows, steps, cache[f"past{level}"], visible)
            rows = self.feed_forwards[level](self.crossings[level].across(rows, steps, source))
        return rows, kept


def empty_cache(attentions: list[Attention], real: Tensor) -> Cache:
    """For the examples of `real` [B, S]."""
    pasts = {f"past{level}": attention.no_past(len(real)) for level, attention in enumerate(attentions)}
    return {"seen": real[:, :0]} | pasts


def causal_mask(seen: Tensor, steps: Steps) -> tuple[Tensor, Tensor]:
    """Which of the cache's columns are real after these steps [replies, L], and which each may see [replies, T, L]."""
    before = seen.shape[1]
    seen = torch.cat([seen, steps.by_reply], dim=1)
    columns = torch.arange(seen.shape[1], device=seen.device)
    return seen, seen[:, None] & (columns <= columns[before:, None])
