"""A vector for each remembered reply, to be multiplied by a query's."""

import numpy as np
from numpy.typing import NDArray

_AT_ONCE = 1 << 12


class Table:
    """It holds a byte for each number: numpy widens those far sooner than the half floats that are stored."""

    def __init__(self, vectors: NDArray[np.float16], cosines: bool = False) -> None:
        """With `cosines`, a product is the cosine of the two vectors, each less the table's mean."""
        self._centre = (vectors.sum(0, float) / max(len(vectors), 1)).astype(np.float32) if cosines else None
        parts = np.split(vectors, range(_AT_ONCE, len(vectors), _AT_ONCE))
        self._bytes, self._steps = map(np.concatenate, zip(*map(self._packed, parts), strict=True))

    def times(self, rows: NDArray[np.intp], vector: NDArray[np.float32]) -> NDArray[np.float64]:
        if self._centre is not None:
            vector = vector - self._centre
            vector /= np.sqrt(vector @ vector) + 1e-9
        # `@` would wake BLAS's threads.
        products = np.einsum("ij,j->i", self._bytes.take(rows, 0).astype(np.float32), vector)
        return np.multiply(products, self._steps.take(rows), dtype=float)

    def _packed(self, halves: NDArray[np.float16]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        part = halves.astype(np.float32)
        if self._centre is not None:
            part -= self._centre
            part /= np.linalg.norm(part, axis=1, keepdims=True) + 1e-12
        steps = np.abs(part).max(1, initial=1e-9) / 127
        return (part / steps[:, None]).round().astype(np.int8), steps
