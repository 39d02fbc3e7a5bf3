"""Rows that belong to examples, several to each."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Grid:
    """Where R rows lie among [B, Q] places. A lone query's search fills them all, and then nothing is moved."""

    shape: tuple[int, int]
    places: Tensor  # [R] counted through the whole grid
    owners: Tensor  # [R]

    @classmethod
    def of(cls, live: Tensor) -> "Grid":
        examples, each = live.shape
        places = live.flatten().nonzero()[:, 0]
        return cls((examples, each), places, places // each)

    def times(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Each row [R, D] times its own example's matrix, from [B, D, E]."""
        examples, each = self.shape
        if examples == 1:
            return rows @ matrices[0]
        padded = rows.new_zeros(examples * each, rows.shape[1]).index_copy_(0, self.places, rows)
        return (padded.unflatten(0, self.shape) @ matrices).flatten(0, 1).index_select(0, self.places)

    def spread(self, values: Tensor) -> Tensor:
        """[B, D] -> [R, D]."""
        return self.beside(values).expand(self.owners.shape[0], -1)

    def beside(self, values: Tensor) -> Tensor:
        """[B, D] -> what broadcasts to [R, D]."""
        return values if self.shape[0] == 1 else values.index_select(0, self.owners)
