"""The model seam."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import END, Batch
from replykit.layers.pointer import Prediction

Cache = dict[str, Tensor]  # one row for each reply being written
E = TypeVar("E")


class Model(nn.Module, ABC):
    @abstractmethod
    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed loss, and how many things it is summed over."""


class Generator(Model, Generic[E]):
    @abstractmethod
    def encode(self, batch: Batch) -> tuple[E, Cache]:
        """All that `decode` needs of the batch, and the cache that starts one reply for each example."""

    @abstractmethod
    def decode(self, encoded: E, ids: Tensor, live: Tensor, cache: Cache) -> tuple[Prediction, Cache]:
        """Read T more ids of up to N replies for each example, and predict the word after each.

        `live` [B, N, T] says which exist. `ids` and the prediction have a row for each of its true entries,
        and the cache one for each reply. Teacher forcing has N = 1, and search has T = 1.
        """

    def teacher_forced(self, batch: Batch) -> Prediction:
        encoded, cache = self.encode(batch)
        previous = functional.pad(batch.reply[:, :-1], (1, 0), value=END)
        return self.decode(encoded, previous[batch.reply_real], batch.reply_real[:, None], cache)[0]

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        chances = self.teacher_forced(batch).chance_of(batch.reply[batch.reply_real])
        return -(chances + 1e-12).log().sum(), batch.reply_real.sum()
