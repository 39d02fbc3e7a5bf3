"""The model seam."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import END, Batch, Sizes, Utterances
from replykit.layers.attention import unpad
from replykit.layers.embedding import WordEmbedding
from replykit.layers.sections import Words
from replykit.layers.steps import Cache
from replykit.layers.tracing import FIXED
from replykit.models.settings import ModelSettings


class NextWord(Protocol):
    """The chances of the next word at each of R positions."""

    def chance_of(self, ids: Tensor) -> Tensor:
        """[R] -> [R]."""

    def distribution(self, size: int) -> Tensor:
        """[R, size], where `size` covers every id of the batch."""


class Pace(NamedTuple):
    """A parameter's multiples of the recipe's learning rate and weight decay."""

    rate: float = 1
    decay: float = 1


class Model(nn.Module, ABC):
    fixed_shapes = False  # whether its loss obeys `FIXED`, so that a GPU can replay it

    def paces(self) -> dict[Tensor, Pace]:
        """For the parameters that learn otherwise than the rest, on a small corpus."""
        return {}

    def reach(self, passes: float) -> None:
        """Told before each step how many passes over the data are done."""

    @abstractmethod
    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed loss, and how many things it is summed over."""


class WordModel(Model):
    """A model with its own embeddings of words and of their speakers' roles."""

    dropout_layer: type[nn.Module] = nn.Dropout

    def __init__(self, sizes: Sizes, settings: ModelSettings, dropout: float) -> None:
        super().__init__()
        self.dropout = self.dropout_layer(dropout)
        self.words = WordEmbedding(sizes.tokens, settings.embedding, settings.word_dropout, self.dropout)
        self.roles = nn.Embedding(sizes.roles, settings.role_embedding)
        self.spoken_size = settings.embedding + settings.role_embedding

    def embed(self, spoken: Words | Utterances) -> Tensor:
        """Each word beside its speaker's role [W, spoken_size]."""
        return torch.cat([self.words(spoken.words), self.roles(spoken.roles)], dim=1)


class Generator[E](Model):
    @abstractmethod
    def encode(self, batch: Batch) -> tuple[E, Cache]:
        """All that `decode` needs of the batch, and the cache that starts one reply for each example."""

    @abstractmethod
    def decode(self, encoded: E, ids: Tensor, live: Tensor, cache: Cache) -> tuple[NextWord, Cache]:
        """Read T more ids of up to N replies for each example, and predict the word after each.

        `live` [B, N, T] says which exist. `ids` and the prediction have a row for each of its true entries,
        and the cache one for each reply. Teacher forcing has N = 1, and search has T = 1.
        """

    def teacher_forced(self, batch: Batch) -> NextWord:
        encoded, cache = self.encode(batch)
        previous = functional.pad(batch.reply[:, :-1], (1, 0), value=END)
        taught = _taught(batch)
        return self.decode(encoded, unpad(previous, taught), taught[:, None], cache)[0]

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        taught = _taught(batch)
        chances = self.teacher_forced(batch).chance_of(unpad(batch.reply, taught))
        return -((chances + 1e-12).log() * unpad(batch.reply_real, taught)).sum(), batch.reply_real.sum()


def _taught(batch: Batch) -> Tensor:
    return torch.ones_like(batch.reply_real) if FIXED.get() else batch.reply_real
