"""BM25 over every training reply's history, with no server.

A search reads a bounded number of postings, rarest terms first, and then scores the best of those
histories in full. So its cost does not grow with the corpus.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array

from replykit.privacy.chat import Chat
from replykit.retrieval.retriever import Lookup, Match
from replykit.retrieval.terms import TERMS, history_terms

_K1 = 1.2
_B = 0.75
_POSTINGS = 6_000
_SHORTLIST = 200


class Bm25:
    def __init__(self, lines: list[str], arrays: dict[str, NDArray]) -> None:
        self._lines = lines
        self._arrays = arrays
        self._chat = lru_cache(maxsize=1 << 12)(lambda number: Chat.from_json(lines[number]))
        self._chat_of = arrays["chats"]
        shape = (len(self._chat_of), TERMS)
        self._histories = csr_array((np.ones(len(arrays["terms"]), np.int8), arrays["terms"], arrays["starts"]), shape)
        self._postings = self._histories.T.tocsr()
        frequency = np.diff(self._postings.indptr)
        self._idf = np.log1p((shape[0] - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)
        self._mean_length = arrays["lengths"].mean() if shape[0] else 1.0
        self._norms = self._norm(arrays["lengths"])
        # Duplicates share a group, and an id leads to the groups of all the chats that have it.
        self._groups: dict[str, int] = {}
        self._groups_of_id: dict[str, list[int]] = {}
        group_of_chat = []
        for chat in map(json.loads, lines):
            group = self._groups.setdefault(chat["fingerprint"], len(self._groups))
            self._groups_of_id.setdefault(chat["id"], []).append(group)
            group_of_chat.append(group)
        self._group_of = np.array(group_of_chat, np.int32)[self._chat_of]

    @classmethod
    def build(cls, chats: Iterable[Chat], role: str) -> "Bm25":
        lines, owners, positions, terms, lengths = [], [], [], [], []
        for number, chat in enumerate(chats):
            lines.append(chat.to_json())
            for position in chat.reply_positions(role):
                found, weights = history_terms(chat.context(position))
                owners.append(number)
                positions.append(position)
                terms.append(found)
                lengths.append(weights.sum())
        arrays = {
            "chats": np.array(owners, np.int32),
            "positions": np.array(positions, np.int32),
            "terms": np.concatenate([np.empty(0, np.int32), *terms]),
            "starts": np.cumsum([0, *map(len, terms)]),
            "lengths": np.array(lengths, np.float32),
        }
        return cls(lines, arrays)

    def save(self, folder: Path) -> None:
        (folder / "memory.jsonl").write_text("".join(f"{line}\n" for line in self._lines), "utf-8")
        save_file(self._arrays, folder / "index.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Bm25":
        lines = (folder / "memory.jsonl").read_text("utf-8").split("\n")[:-1]
        return cls(lines, load_file(folder / "index.safetensors"))

    def search(self, lookups: Sequence[Lookup], k: int) -> list[list[Match]]:
        scratch = np.zeros(TERMS, np.float32)
        return [self._search(lookup, k, scratch) for lookup in lookups]

    def _norm(self, lengths: NDArray) -> NDArray:
        """BM25's term weight when no term is counted twice."""
        return (_K1 + 1) / (1 + _K1 * (1 - _B + _B * lengths / self._mean_length))

    def _search(self, lookup: Lookup, k: int, scratch: NDArray[np.float32]) -> list[Match]:
        terms, recency = history_terms(lookup.context)
        weights = recency * self._idf[terms]
        rows = self._shortlist(terms, weights, self._barred(lookup), max(_SHORTLIST, 4 * k))
        scratch[terms] = weights
        scores = (self._histories[rows] @ scratch) * self._norms[rows]
        scratch[terms] = 0
        order = np.lexsort((rows, -scores))
        _, firsts = np.unique(self._group_of[rows[order]], return_index=True)
        best = order[np.sort(firsts)[:k]]
        similarity = np.minimum(scores[best] / (weights.sum() * self._norm(recency.sum())), 1)
        return [
            Match(self._chat(int(self._chat_of[row])), int(self._arrays["positions"][row]), round(score, 4))
            for row, score in zip(rows[best], similarity.tolist(), strict=True)
        ]

    def _barred(self, lookup: Lookup) -> list[int]:
        same_id = self._groups_of_id.get(lookup.chat_id or "", [])
        return [*same_id, self._groups.get(lookup.fingerprint or "", -1)]

    def _shortlist(self, terms: NDArray, weights: NDArray, barred: list[int], size: int) -> NDArray:
        starts = self._postings.indptr[terms]
        counts = self._postings.indptr[terms + 1] - starts
        order = np.argsort(counts / weights, kind="stable")
        room = np.maximum(_POSTINGS - (np.cumsum(counts[order]) - counts[order]), 0)
        counts = np.minimum(counts[order], room)
        offsets = np.repeat(starts[order] - (np.cumsum(counts) - counts), counts)
        rows, slots = np.unique(self._postings.indices[offsets + np.arange(len(offsets))], return_inverse=True)
        scores = np.bincount(slots, np.repeat(weights[order], counts)) * self._norms[rows]
        allowed = ~np.isin(self._group_of[rows], barred)
        rows, scores = rows[allowed], scores[allowed]
        return rows if len(rows) <= size else rows[np.argpartition(-scores, size)[:size]]
