"""Rows that belong to examples, several to each."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor


@dataclass(frozen=True)
class Grid:
    """Where R rows lie among [B, Q] places. Those of a lone example need no moving."""

    live: Tensor  # [B, Q] with R true entries
    rows: int

    def times(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Each row [R, D] times its own example's matrix, from [B, D, E]."""
        if self._lone:
            return rows @ matrices.squeeze(0)
        padded = rows.new_zeros(self.live.numel(), rows.shape[1]).index_copy_(0, self._places, rows)
        return (padded.unflatten(0, self.live.shape) @ matrices).flatten(0, 1).index_select(0, self._places)

    def spread(self, values: Tensor) -> Tensor:
        """[B, D] -> [R, D]."""
        return self.beside(values).expand(self.rows, -1)

    def beside(self, values: Tensor) -> Tensor:
        """[B, D] -> what broadcasts to [R, D]."""
        return values if self._lone else values.index_select(0, self._owners)

    def pick(self, values: Tensor, columns: Tensor) -> Tensor:
        """One of its example's values [B, D] for each row."""
        return values.squeeze(0).index_select(0, columns) if self._lone else values[self._owners, columns]

    @property
    def _lone(self) -> bool:
        return self.live.shape[0] == 1

    @cached_property
    def _places(self) -> Tensor:
        return self.live.flatten().nonzero_static(size=self.rows)[:, 0]

    @cached_property
    def _owners(self) -> Tensor:
        return self._places // self.live.shape[1]
