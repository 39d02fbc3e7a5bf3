"""The ranker, through its graphs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replykit.features.example import Example
from replykit.features.featurizer import Featurizer, Item, Said
from replykit.features.vocabulary import OTHER_ROLE
from replykit.graphs.graph import UTTERANCES_KEPT, Graph, utterance
from replykit.privacy.chat import Context


class RankerGraphs:
    def __init__(self, folder: Path, featurizer: Featurizer) -> None:
        self._graphs = {path.stem: Graph(path) for path in folder.glob("*.onnx")}
        self._featurizer = featurizer
        self._read_once = lru_cache(UTTERANCES_KEPT)(self._read_new)

    def chats(self, contexts: Sequence[Context]) -> Iterable[NDArray[np.float32]]:
        return map(self._chat, contexts)

    def replies(self, texts: Sequence[str]) -> Iterable[NDArray[np.float32]]:
        return (self._read_new("reply", (OTHER_ROLE, self._featurizer.reply(text).readings))[0] for text in texts)

    def _chat(self, context: Context) -> NDArray[np.float32]:
        (*earlier, latest), profile, _ = self._featurizer.sections(Example(context), {})
        last = self._read_once("last_turn", latest.said)

        def read(encoder: str, items: list[Item]) -> NDArray:
            return np.concatenate([last[:0], *(self._read_once(encoder, item.said) for item in items)])

        given = {"turns": read("other_turn", earlier), "places": np.array([item.place for item in earlier], np.int64)}
        other = self._run("others", given) if earlier else np.zeros_like(last)  # ONNX's attention refuses no turns
        return self._run("join", {"last": last, "fields": read("field", profile), "other": other})[0]

    def _read_new(self, encoder: str, said: Said) -> NDArray:
        return self._run(encoder, utterance(*said)).copy()

    def _run(self, graph: str, given: dict[str, NDArray]) -> NDArray:
        (vectors,) = self._graphs[graph](given).values()
        return vectors
