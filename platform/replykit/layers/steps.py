"""What a decoder is asked to read in one call, and what it keeps for the next."""

from dataclasses import dataclass

import torch
from torch import Tensor

Cache = dict[str, Tensor]  # one row for each reply being written


@dataclass(frozen=True)
class Steps:
    """R ids, of up to T for each reply, as `Generator.decode` is given them."""

    owners: Tensor  # [R] each id's example
    by_example: Tensor  # [B, N * T] with R true entries
    by_reply: Tensor  # [replies, T] with R true entries
    lengths: Tensor  # [replies]

    @classmethod
    def of(cls, live: Tensor) -> Steps:
        by_reply = live[live[..., 0]]
        return cls(live.nonzero()[:, 0], live.flatten(1), by_reply, by_reply.sum(1))

    def positions(self, before: Tensor) -> Tensor:
        """Each id's position in its reply, given how many ids each reply has read `before`."""
        return (before[:, None] + torch.arange(self.by_reply.shape[1], device=before.device))[self.by_reply]
