"""A pointer generator: each word is generated from the vocabulary or copied from a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import END, Section
from replykit.layers.attention import take
from replykit.layers.grid import Grid

Written = tuple[Tensor, Tensor]  # the last two ids before each of R positions, each [R, 1]
Linear = tuple[Tensor, Tensor]  # a weight and a bias

_NEVER = -1e9


@dataclass(frozen=True)
class Source:
    """Words that can be attended to and copied."""

    states: Tensor  # [B, S, H]
    ids: Tensor  # [B, S]
    real: Tensor  # [B, S]

    @classmethod
    def of(cls, section: Section, words: Tensor, utterances: Tensor) -> Source:
        """Each word's own state, from [W, H], plus that of its utterance in this section, from [B, N, H]."""
        first = torch.arange(utterances.shape[0], device=words.device)[:, None] * utterances.shape[1]
        states = take(words, section.words) + take(utterances.flatten(0, 1), first + section.slots)
        return cls(states, section.ids, section.real)


@dataclass(frozen=True)
class Layers:
    """The sources' layers, side by side."""

    asking: Linear  # a state -> a query for each source, and all the boosts
    mixing: Tensor
    judging: Tensor  # -> the output and the gates


@dataclass(frozen=True)
class Sources:
    """What is the same at every step of a reply. The sources' S words lie end to end."""

    keys: list[Tensor]  # each [B, H, its words]
    values: list[Tensor]  # each [B, its words, H], zero on padding
    ids: Tensor  # [B, S]
    earlier: Written  # each [B, S] the id two before each word, and the id just before it
    boosts: Tensor  # [B, S] the first of its source's three boosts, or that of padding
    layers: Layers
    mixing_bias: Tensor  # [B, state] holds the summary's part
    judging_bias: Tensor  # [B, ...] closes the gate of a source with no words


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
        generated = functional.pad(self.generated, (0, size - self.generated.shape[1])).mul_(self.gate)
        return generated.scatter_add_(1, self.copied_ids, self.copied)


class Pointer(nn.Module):
    """Attention over one source, which can favour the word after those that were just written."""

    def __init__(self, state: int, hidden: int) -> None:
        super().__init__()
        self.query = nn.Linear(state, hidden)
        self.follow = nn.Linear(state, 2)
        nn.init.constant_(self.follow.bias, 1.0)

    def queries(self) -> Linear:
        scale = self.query.out_features**-0.5
        return self.query.weight * scale, self.query.bias * scale

    def boosts(self) -> Linear:
        """For a word that follows none, one or both of the last two written."""
        weight, bias = self.follow.weight.cumsum(0), self.follow.bias.cumsum(0)
        return functional.pad(weight, (0, 0, 1, 0)), functional.pad(bias, (1, 0))


class PointerGenerator(nn.Module):
    def __init__(
        self, state: int, hidden: int, embedding: int, writable: int, sources: int, dropout: nn.Module
    ) -> None:
        super().__init__()
        self.pointers = nn.ModuleList(Pointer(state, hidden) for _ in range(sources))
        self.mix = nn.Sequential(nn.Linear(state + (sources + 1) * hidden, state))
        self.output = nn.Linear(state, embedding)
        self.bias = nn.Parameter(torch.zeros(writable))
        self.gate = nn.Linear(state, 1 + sources)
        self.dropout = dropout

    def over(self, summary: Tensor, sources: Sequence[Source]) -> Sources:
        """A search takes many small steps, so all that it can do once is done here."""
        used = [at for at, source in enumerate(sources) if self.training or source.ids.shape[1]]
        pointers: list[Any] = [self.pointers[at] for at in used]
        mix: Any = self.mix[0]
        hidden, state = summary.shape[1], mix.out_features
        of_state, of_summary, *of_sources = mix.weight.split([state, *[hidden] * (len(sources) + 1)], dim=1)
        sources = [sources[at] for at in used]
        ids, real = (torch.cat([getattr(source, name) for source in sources], dim=1) for name in ("ids", "real"))
        owners = torch.cat([ids.new_full(source.ids.shape[1:], at) for at, source in enumerate(sources)])
        earlier = [functional.pad(source.ids, (2, 0), value=END) for source in sources]
        second, first = (torch.cat([one[:, at : at - 2] for one in earlier], dim=1) for at in (0, 1))
        padding = mix.weight.new_zeros(1, state), mix.weight.new_full((1,), _NEVER)
        layers = [*(one.queries() for one in pointers), *(one.boosts() for one in pointers), padding]
        weight, bias = map(torch.cat, zip(*layers, strict=True))
        closed = torch.stack([source.real.sum(1) == 0 for source in sources], dim=1) * _NEVER
        closed = functional.pad(closed, (self.output.out_features + 1, 0))

        def judging(output: Tensor, gate: Tensor) -> Tensor:
            generating, *copying = gate.split(1)
            return torch.cat([output, generating, *(copying[at] for at in used)])

        return Sources(
            keys=[source.states.mT for source in sources],
            values=[source.states * source.real[..., None] for source in sources],
            ids=ids,
            earlier=(second, first.where(real, -1)),
            boosts=3 * owners.where(real, len(sources)),
            layers=Layers(
                asking=(weight, bias),
                mixing=torch.cat([of_state, *(of_sources[at] for at in used)], dim=1),
                judging=judging(self.output.weight, self.gate.weight),
            ),
            mixing_bias=functional.linear(summary, of_summary, mix.bias),
            judging_bias=judging(self.output.bias, self.gate.bias) + closed,
        )

    def forward(self, states: Tensor, written: Written, grid: Grid, sources: Sources, words: Tensor) -> Prediction:
        """For the R `states` of the `grid`. `words` is the embedding, which doubles as the output layer."""
        count, sizes = len(sources.keys), [keys.shape[2] for keys in sources.keys]
        asked = functional.linear(states, *sources.layers.asking)
        *queries, boosts = asked.split_with_sizes([sources.keys[0].shape[1]] * count + [3 * count + 1], 1)
        scores = torch.cat(list(map(grid.times, queries, sources.keys, strict=True)), dim=1)
        first = grid.beside(sources.earlier[1]) == written[1]
        both = (grid.beside(sources.earlier[0]) == written[0]).logical_and_(first)
        scores = scores.float() + boosts.gather(1, (grid.beside(sources.boosts) + first).add_(both))
        weights = [own.softmax(1) for own in scores.split_with_sizes(sizes, 1)]
        read = torch.cat([states, *map(grid.times, weights, sources.values, strict=True)], dim=1)
        mixed = functional.linear(read, sources.layers.mixing, grid.beside(sources.mixing_bias)).tanh()
        judged = functional.linear(self.dropout(mixed), sources.layers.judging, grid.beside(sources.judging_bias))
        output, gates = judged.split_with_sizes([words.shape[1], count + 1], 1)
        logits = functional.linear(output, words[: self.bias.shape[0]], self.bias)  # Eq. 12
        gate, *shares = gates.softmax(1, torch.float32).split(1, dim=1)  # Eq. 13
        copied = torch.cat(list(map(torch.mul, weights, shares, strict=True)), dim=1)
        return Prediction(logits.softmax(1, torch.float32), gate, copied, grid.spread(sources.ids))
