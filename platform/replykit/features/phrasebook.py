"""The runs of three tokens that the team's replies contain.

The reply that is closest to all of a model's samples is often a splice of several, which nobody would send.
A run that no agent ever wrote gives it away.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from replykit.features.batch import END, UNKNOWN

_FILE = "phrasebook.safetensors"
_SHORT = 14  # tokens. A longer reply may well use a phrase twice
_MOST_REPEATED = 0.4


class Phrasebook:
    def __init__(self, runs: NDArray[np.int64], writable: int) -> None:
        self._runs = runs  # sorted
        self._writable = writable
        self._holds = lru_cache(1 << 15)(self._search)

    @classmethod
    def fit(cls, replies: Iterable[Sequence[int]], writable: int) -> Phrasebook:
        runs = {run for ids in replies for run in _runs(ids, writable)}
        return cls(np.sort(np.fromiter(runs, np.int64)), writable)

    def knows(self, ids: Sequence[int], since: int = 0) -> bool:
        """Runs that begin among the first `since` ids, which a person typed, are not checked."""
        if any(first == second >= self._writable for first, second in pairwise(ids[since:])):  # a stuck pointer
            return False
        if _stutters(ids[since:]):
            return False
        return all(map(self._holds, _runs(ids, self._writable)[since + bool(since) :]))

    def _search(self, run: int) -> bool:
        return run in self._runs[self._runs.searchsorted(run) :][:1].tolist()

    def save(self, folder: Path) -> None:
        save_file({"runs": self._runs}, folder / _FILE)

    @classmethod
    def load(cls, folder: Path, writable: int) -> Phrasebook:
        return cls(load_file(folder / _FILE)["runs"], writable)


def _stutters(ids: Sequence[int]) -> bool:
    """Whether a short reply is largely pairs of tokens that it says twice."""
    pairs = list(pairwise(ids))
    if len(ids) > _SHORT or len(set(pairs)) == len(pairs):
        return False
    repeated = {at + side for at, pair in enumerate(pairs) if pairs.count(pair) > 1 for side in (0, 1)}
    return len(repeated) > _MOST_REPEATED * len(ids)


def _runs(ids: Sequence[int], writable: int) -> list[int]:
    """Any copied word stands for any other."""
    marked = [END, *(number if number < writable else UNKNOWN for number in ids), END]
    return [(a * writable + b) * writable + c for a, b, c in zip(marked, marked[1:], marked[2:], strict=False)]
