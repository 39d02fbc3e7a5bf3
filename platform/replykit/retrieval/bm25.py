"""BM25 over every training reply's history, with no server.

A search shortlists histories by its most telling terms, and then scores those in full.
"""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replykit.privacy.chat import Chat
from replykit.retrieval.archive import Archive
from replykit.retrieval.postings import Postings
from replykit.retrieval.retriever import Lookup, Match
from replykit.retrieval.terms import TERMS, history_terms

_K1 = 1.2
_B = 0.75
_SHORTLIST = 200


class Query(NamedTuple):
    terms: NDArray[np.int32]
    recency: NDArray[np.float32]
    weights: NDArray[np.float32]  # recency times rarity
    barred: set[str]  # fingerprints


class Bm25:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._duplicates = archive.duplicates
        self._mean_length = float(archive.lengths.mean()) if len(archive) else 1.0
        self._norms = self._norm(archive.lengths)
        self._postings = Postings(archive, self._norms)
        self.frequency = frequency = self._postings.counts
        self._idf = np.log1p((len(archive) - frequency + 0.5) / (frequency + 0.5)).astype(np.float32)
        # Fresh working space would cost more than a search, so threads take turns with it.
        self._weight_of = np.zeros(TERMS, np.float32)
        self._turn = threading.Lock()

    @classmethod
    def build(cls, chats: Iterable[Chat], role: str) -> Bm25:
        return cls(Archive.build(chats, role))

    def save(self, folder: Path) -> None:
        self.archive.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Bm25:
        return cls(Archive.load(folder))

    def search(self, lookups: Sequence[Lookup], k: int) -> list[list[Match]]:
        size = max(_SHORTLIST, 2 * k)  # the same for any k up to 100, and so then are the best matches
        # One step at a time for all the queries, so that the step's tables stay in the processor's cache.
        queries = list(map(self.query, lookups))
        shortlists = [self._shortlist(query, size) for query in queries]
        return self.rank(queries, shortlists, k)

    def query(self, lookup: Lookup) -> Query:
        terms, recency = history_terms(lookup.context)
        return Query(terms, recency, recency * self._idf.take(terms), self._duplicates.barred(lookup))

    def rank(self, queries: Sequence[Query], shortlists: Sequence[NDArray], k: int) -> list[list[Match]]:
        """Score each query's rows in full. A server's hits come here too, so a score always means the same."""
        scores = list(map(self._scores, queries, shortlists, strict=True))
        return [self._best(rows, scored, k) for rows, scored in zip(shortlists, scores, strict=True)]

    def _scores(self, query: Query, rows: NDArray) -> NDArray[np.float32]:
        terms, starts = self.archive.gather(rows)
        with self._turn:
            try:
                self._weight_of[query.terms] = query.weights
                gains = self._weight_of.take(terms, mode="wrap")  # the fastest mode
            finally:
                self._weight_of[query.terms] = 0
        own_score = float(query.weights.sum()) * self._norm(float(query.recency.sum()))
        return np.add.reduceat(gains, starts) * self._norms.take(rows) / own_score

    def _best(self, rows: NDArray, scores: NDArray, k: int) -> list[Match]:
        order = np.lexsort((rows, -scores))
        rows, archive = rows.take(order), self.archive
        firsts: dict[int, int] = {}
        for rank, group in enumerate(self._duplicates.group_of.take(rows).tolist()):
            if len(firsts) == k:
                break
            firsts.setdefault(group, rank)
        ranks = np.fromiter(firsts.values(), np.intp)
        rows, scores = rows.take(ranks), scores.take(order.take(ranks))
        chats = map(archive.chat, archive.chat_of.take(rows).tolist())
        rounded = (min(round(score, 4), 1.0) for score in scores.tolist())
        return list(map(Match, chats, archive.positions.take(rows).tolist(), rounded, strict=True))

    def _shortlist(self, query: Query, size: int) -> NDArray[np.intp]:
        barred = np.concatenate([np.empty(0, np.intp), *map(self._duplicates.rows, query.barred)])
        with self._turn:
            return self._postings.shortlist(query.terms, query.weights, barred, size)

    def _norm(self, lengths: Any) -> Any:
        """BM25's term weight when no term is counted twice."""
        return (_K1 + 1) / (1 + _K1 * (1 - _B + _B * lengths / self._mean_length))
