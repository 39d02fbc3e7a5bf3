"""The ranker's encoder of chats, through its graphs."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replykit.features.featurizer import Item, Said
from replykit.graphs.graph import UTTERANCES_KEPT, Graph, utterance


class RankerGraphs:
    def __init__(self, folder: Path) -> None:
        self._graphs = {path.stem: Graph(path) for path in folder.glob("*.onnx")}
        self._read_once = lru_cache(UTTERANCES_KEPT)(self._read_new)

    def vector(self, context: list[Item], profile: list[Item]) -> NDArray[np.float32]:
        *earlier, latest = context
        last = self._read_once("last_turn", latest.said)

        def read(encoder: str, items: list[Item]) -> NDArray:
            return np.concatenate([last[:0], *(self._read_once(encoder, item.said) for item in items)])

        places = np.array([item.place for item in earlier], np.int64)
        given = {"last": last, "fields": read("field", profile), "turns": read("other_turn", earlier), "places": places}
        (vectors,) = self._graphs["join"](given).values()
        return vectors[0]

    def _read_new(self, encoder: str, said: Said) -> NDArray:
        (vectors,) = self._graphs[encoder](utterance(*said)).values()
        return vectors.copy()
