"""Attention, and moving between padded and unpadded tensors."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from replykit.layers.steps import Steps
from replykit.layers.tracing import FIXED, TRACING


def masked_softmax(scores: Tensor, real: Tensor) -> Tensor:
    """A softmax over the real entries of the last axis: all zeros where there are none."""
    return scores.float().where(real, -1e9).softmax(-1) * real


def attend(queries: Tensor, keys: Tensor, values: Tensor, real: Tensor) -> Tensor:
    """Scaled dot-product attention. [B, Q, D] over [B, S, D], of which `real` [B, S] count."""
    return attention_weights(queries, keys, real) @ values


def attention_weights(queries: Tensor, keys: Tensor, real: Tensor) -> Tensor:
    return masked_softmax(queries @ keys.mT * queries.shape[-1] ** -0.5, real[:, None])


def take(rows: Tensor, index: Tensor) -> Tensor:
    """`rows[index]`, with a quicker backward pass."""
    return rows.index_select(0, index.flatten()).unflatten(0, index.shape)


def pad(rows: Tensor, real: Tensor) -> Tensor:
    """[R, D] -> [*real.shape, D], with zeros where `real` is false."""
    if FIXED.get():
        return take(rows, real.flatten().cumsum(0).view_as(real).sub(1).clamp_min(0)) * real[..., None]
    if rows.shape[0] == real.numel():
        return rows.unflatten(0, real.shape)
    padded = rows.new_zeros(real.numel(), rows.shape[1])
    return padded.index_copy_(0, real.flatten().nonzero()[:, 0], rows).unflatten(0, real.shape)


def unpad(padded: Tensor, real: Tensor) -> Tensor:
    """`padded[real]`. A graph's lone example has no padding to look for."""
    rows = padded.flatten(0, real.dim() - 1)
    if FIXED.get():
        return rows.index_select(0, real.logical_not().flatten().argsort(stable=True))
    return rows if TRACING.get() else rows.index_select(0, real.flatten().nonzero()[:, 0])


def owners_of(rows: Tensor, lengths: Tensor) -> Tensor:
    """[W] each row's sequence. A spare row's is one past the last."""
    return torch.searchsorted(lengths.cumsum(0), torch.arange(len(rows), device=rows.device), right=True)


def sums(rows: Tensor, lengths: Tensor) -> Tensor:
    """[W, D], the sequences end to end -> [sequences, D]."""
    if lengths.shape[0] == 1 and not FIXED.get():
        return rows.sum(0, keepdim=True)
    return rows.new_zeros(len(lengths) + 1, rows.shape[1]).index_add_(0, owners_of(rows, lengths), rows)[:-1]


def scaled_sums(rows: Tensor, lengths: Tensor) -> Tensor:
    """Each sequence's sum over the root of its length."""
    return sums(rows, lengths) * lengths.clamp_min(1)[:, None].float() ** -0.5


class AttentionPool(nn.Module):
    """Each sequence's weighted mean, by a learned scoring vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(size, size // 2), nn.Tanh(), nn.Linear(size // 2, 1, bias=False))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[W, D], the sequences end to end -> [sequences, D]. An empty sequence gives zeros."""
        weights = self.score(states).float().clamp(-30, 30).exp()
        return sums(states * weights, lengths) / sums(weights, lengths).clamp_min(1e-20)


@dataclass(frozen=True)
class Attended:
    """A source, ready for a decoder to read at every step."""

    keys: Tensor  # [B, S, K]
    values: Tensor  # [B, S, D]
    real: Tensor  # [B, S]

    def mean(self, weights: Tensor, steps: Steps) -> Tensor:
        """[R, S] -> [R, D]."""
        return unpad(pad(weights, steps.by_example) @ self.values, steps.by_example)

    def scores(self, queries: Tensor, steps: Steps) -> Tensor:
        """Scaled dot products, [R, K] -> [R, S]."""
        return unpad(pad(queries * queries.shape[1] ** -0.5, steps.by_example) @ self.keys.mT, steps.by_example)

    def weights(self, scores: Tensor, steps: Steps) -> Tensor:
        return masked_softmax(scores, self.real.index_select(0, steps.owners))


class AdditiveAttention(nn.Module):
    """Bahdanau et al. (2015): the score is v . tanh(W source + U state)."""

    def __init__(self, state: int, source: int) -> None:
        super().__init__()
        size = max(source // 8, 8)  # narrow, as there is a vector for every pair of a step and a word
        self.key = nn.Linear(source, size, bias=False)
        self.query = nn.Linear(state, size)
        self.score = nn.Parameter(torch.randn(size) * 0.5)

    def over(self, rows: Tensor, real: Tensor) -> Attended:
        return Attended(pad(self.key(rows), real), pad(rows, real), real)

    def forward(self, states: Tensor, steps: Steps, source: Attended) -> tuple[Tensor, Tensor]:
        """The weights [R, S] and the context [R, source]."""
        energies = source.keys.index_select(0, steps.owners).add_(self.query(states)[:, None]).tanh_()
        weights = source.weights(energies @ self.score, steps)
        return weights, source.mean(weights, steps)
