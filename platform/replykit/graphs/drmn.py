"""DRMN, through its graphs."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replykit.decoding.search import Chances, Ids, Rows, Step
from replykit.features.featurizer import Features, Said
from replykit.graphs.graph import UTTERANCES_KEPT, Arrays, Graph, utterance

_BYTES_AHEAD = 128 << 20


class DrmnGraphs:
    def __init__(self, folder: Path) -> None:
        self._read, self._join, self._step = (Graph(folder / f"{part}.onnx") for part in ("read", "join", "step"))
        self._read_once = lru_cache(UTTERANCES_KEPT)(self._read_new)
        self._ahead: dict[Said, tuple[NDArray, ...]] = {}

    def read_ahead(self, utterances: Iterable[Said]) -> None:
        """Keep the states of the first of these for good, as far as there is room."""
        room = _BYTES_AHEAD - sum(part.nbytes for states in list(self._ahead.values()) for part in states)
        for said in utterances:
            if room < 0:
                return
            if said not in self._ahead:
                self._ahead[said] = states = self._read_new(said)
                room -= sum(part.nbytes for part in states)

    def running(self, queries: int) -> AbstractContextManager[None]:
        return nullcontext()

    def stepper(self, features: Features) -> tuple[Step, Rows, NDArray]:
        """For one example. Gives what search needs, and the chat's state [1, H]."""
        states = [self._ahead.get(said) or self._read_once(said) for said in features.said]
        words, utterances = map(np.concatenate, zip(*states, strict=True))
        given = {f"batch.{name}": array for name, array in features.arrays.items()}
        encoded = self._join(given | {"words": words, "utterances": utterances})
        names = [name for name in encoded if name.startswith("cache.")]

        def step(ids: Ids, owners: list[int], cache: Rows) -> tuple[Chances, Arrays]:
            found = self._step({**encoded, **cache, "ids": ids})
            return found.pop("chances"), found

        return step, {name: encoded[name] for name in names}, encoded["encoded.chat"]

    def _read_new(self, said: Said) -> tuple[NDArray, ...]:
        return tuple(map(np.copy, self._read(utterance(*said)).values()))
