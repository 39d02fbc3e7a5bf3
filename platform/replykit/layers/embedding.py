"""Vectors for words and for positions."""

import torch
from torch import Tensor, nn

from replykit.features.batch import UNKNOWN


class WordEmbedding(nn.Embedding):
    """Its rows are of about unit length, so that they can double as an output layer."""

    def __init__(self, tokens: int, size: int, word_dropout: float, dropout: nn.Module) -> None:
        super().__init__(tokens, size)
        nn.init.normal_(self.weight, std=size**-0.5)
        self.word_dropout = word_dropout
        self.dropout = dropout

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
        units = torch.arange(self.out_features, device=inputs.device)
        rates, phases = 1e4 ** (-2 * (units // 2) / self.out_features), units % 2 * torch.pi / 2
        return self(inputs) + 0.5 * (positions[:, None] * rates + phases).sin()
