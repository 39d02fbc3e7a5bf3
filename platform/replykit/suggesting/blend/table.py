"""A vector for each remembered reply, to be multiplied by a query's."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

_AT_ONCE = 1 << 14


class Table:
    """It holds a byte for each number: numpy widens those far sooner than the half floats that are stored."""

    def __init__(self, vectors: NDArray[np.float16], cosines: bool = False) -> None:
        """With `cosines`, a product is the cosine of the two vectors, each less the table's mean."""
        parts = torch.from_numpy(vectors).split(_AT_ONCE)
        self._centre = sum(part.float().sum(0).numpy() for part in parts) / max(len(vectors), 1) if cosines else None
        self._bytes, self._steps = (torch.cat(found).numpy() for found in zip(*map(self._packed, parts), strict=True))

    def times(self, rows: NDArray[np.intp], vector: NDArray[np.float32]) -> NDArray[np.float64]:
        if self._centre is not None:
            vector = vector - self._centre
            vector /= np.sqrt(vector @ vector) + 1e-9
        # `@` would wake BLAS's threads.
        products = np.einsum("ij,j->i", self._bytes.take(rows, 0).astype(np.float32), vector)
        return np.multiply(products, self._steps.take(rows), dtype=float)

    def _packed(self, part: Tensor) -> tuple[Tensor, Tensor]:
        part = part.float()
        if self._centre is not None:
            part = functional.normalize(part - torch.from_numpy(self._centre))
        steps = functional.pad(part.abs(), (0, 1), value=1e-9).amax(1) / 127
        return (part / steps[:, None]).round().to(torch.int8), steps
