"""Finding the remembered replies that begin as the agent has begun to type."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from replykit.privacy.placeholders import blank
from replykit.text.tokens import fold

_BYTES = 64  # what is typed past these is checked later, with every other source's replies
_KIND = f"S{_BYTES}"


def opening_table(replies: Iterable[str]) -> NDArray[np.uint8]:
    return np.array(list(map(_key, replies)), _KIND).view(np.uint8).reshape(-1, _BYTES)


class Openings:
    def __init__(self, table: NDArray[np.uint8]) -> None:
        self._keys = table.view(_KIND)[:, 0]

    def rows(self, typed: str) -> NDArray[np.intp]:
        order, keys = self._sorted
        start = _key(typed)
        bounds = np.array([start, start.ljust(_BYTES, b"\xff")], _KIND)
        return order[keys.searchsorted(bounds[0]) : keys.searchsorted(bounds[1], "right")]

    def begin_so(self, rows: list[int], typed: str) -> list[bool]:
        start = _key(typed)
        return [key.startswith(start) for key in self._keys[rows].tolist()]

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.intp], NDArray[np.bytes_]]:
        order = self._keys.argsort(kind="stable")
        return order, self._keys[order]


def _key(text: str) -> bytes:
    return fold(blank(text)).encode(errors="replace")[:_BYTES]
