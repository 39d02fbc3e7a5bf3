"""Vectors for words and for positions."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from replykit.features.batch import UNKNOWN
from replykit.layers.attention import take


class WordEmbedding(nn.Embedding):
    """Its rows are of about unit length, so that they can double as an output layer."""

    def __init__(self, tokens: int, size: int, word_dropout: float, dropout: float) -> None:
        super().__init__(tokens, size)
        nn.init.normal_(self.weight, std=size**-0.5)
        self.word_dropout = word_dropout
        self.dropout = nn.Dropout(dropout)

    def forward(self, rows: Tensor) -> Tensor:
        if self.training:  # teaches it to read, and so to copy, words that it has never seen
            rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < self.word_dropout, UNKNOWN)
        return self.dropout(super().forward(rows) * self.embedding_dim**0.5)


@torch.no_grad()
def start_from(network: nn.Module, vectors: Tensor) -> None:
    """Give a new network trained word vectors. A word whose vector is all zeros keeps its random one."""
    known = vectors.any(1)
    for module in network.modules():
        if isinstance(module, WordEmbedding):
            module.weight[known] = vectors[known]


class Positioned(nn.Linear):
    """Brings inputs to a stack's width, and adds the sinusoids of their positions."""

    def place(self, inputs: Tensor, positions: Tensor) -> Tensor:
        most = int(positions.max()) if len(positions) else 0
        return self(inputs) + take(_sinusoids(1 << most.bit_length(), self.out_features, inputs.device), positions)


@lru_cache
@torch.inference_mode(False)
def _sinusoids(positions: int, size: int, device: torch.device) -> Tensor:
    units, every = torch.arange(size, device=device), torch.arange(positions, device=device)
    return 0.5 * (every[:, None] * 1e4 ** (-2 * (units // 2) / size) + units % 2 * torch.pi / 2).sin()
