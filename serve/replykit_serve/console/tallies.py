"""The feedback, summed for each chat. Only the chats with new feedback are read again."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, and_, case, func, select, tuple_

from replykit_serve.console.selection import ACCEPTED, HEAVY
from replykit_serve.feedback.store import FeedbackStore
from replykit_serve.feedback.tables import feedback

_row = feedback.c
_SUMS = {
    "replies": func.count(),
    "accepted": func.count(case((ACCEPTED, 1))),
    "top": func.count(case((and_(_row.picked == 0, ACCEPTED), 1))),
    "unchanged": func.count(case((and_(_row.distance == 0, ACCEPTED), 1))),
    "heavy": func.count(case((HEAVY, 1))),
    "picked": func.count(_row.picked),
    "words": func.sum(_row.words_sent),
    "words_accepted": func.sum(case((ACCEPTED, _row.words_sent), else_=0)),
    "words_saved": func.sum(_row.words_saved),
    "first_rejection": func.coalesce(func.min(case((~ACCEPTED, _row.depth))), 0),
    "length": func.max(_row.depth) + 1,
}
# `lot` orders chats at random, and the same way in every replica. `kind` is a place in `Tallies.kinds`.
CHAT = np.dtype([(name, np.int64) for name in (*_SUMS, "day", "lot", "kind")])

Chats = NDArray[Any]  # of `CHAT`


class Kind(NamedTuple):
    model: str  # a label
    issue: str
    test: str
    arm: str


@dataclass(frozen=True)
class Tallies:
    chats: Chats = field(default_factory=lambda: np.empty(0, CHAT))
    kinds: Sequence[Kind] = ()

    def where(self, wanted: Callable[[Kind], bool]) -> Tallies:
        chosen = np.array(list(map(wanted, self.kinds)), bool)
        return Tallies(self.chats[chosen[self.chats["kind"]]], self.kinds)

    def since(self, day: int) -> Tallies:
        return Tallies(self.chats[self.chats["day"] >= day], self.kinds)

    def split(self, key: Callable[[Kind], Any]) -> dict[Any, Tallies]:
        """The part with the most chats comes first."""
        keys = list(map(key, self.kinds))
        codes = {one: code for code, one in enumerate(dict.fromkeys(keys))}
        coded = np.array([codes[one] for one in keys], np.int64)[self.chats["kind"]]
        ends = np.bincount(coded, minlength=len(codes)).cumsum()
        parts = zip(codes, np.split(self.chats[np.argsort(coded, kind="stable")], ends), strict=False)
        ranked = sorted(parts, key=lambda part: (-len(part[1]), part[0]))
        return {one: Tallies(chats, self.kinds) for one, chats in ranked if len(chats)}


class Ledger:
    """A cache, which each reading checks against the database. Other replicas may write to that."""

    def __init__(self, store: FeedbackStore) -> None:
        self._store = store
        self._reading = threading.Lock()
        self._clear()

    def read(self) -> Tallies:
        count = select(func.count()).select_from(feedback).scalar_subquery()
        latest = select(func.max(_row.number)).scalar_subquery()
        with self._reading, self._store.transaction() as connection:
            rows, last = connection.execute(select(count, func.coalesce(latest, 0))).one()
            if last > self._last:
                self._catch_up(connection, last)
            if self._tallies.chats["replies"].sum() != rows:  # some were erased, or were committed out of order
                self._clear()
                self._catch_up(connection, last)
            return self._tallies

    def _clear(self) -> None:
        self._last = 0
        self._tallies = Tallies()
        self._places: dict[tuple[str, str], int] = {}  # in `Tallies.chats`, by model and conversation
        self._kinds: dict[Kind, int] = {}

    def _catch_up(self, connection: Connection, last: int) -> None:
        found = dict(map(self._tally, connection.execute(_sums(self._last, last)).all()))
        chats = np.zeros(len(self._places), CHAT)  # a new array, as earlier readers may still hold the old one
        chats[: len(self._tallies.chats)] = self._tallies.chats
        chats[list(found)] = np.array(list(found.values()), CHAT)
        self._tallies, self._last = Tallies(chats, list(self._kinds)), last

    def _tally(self, row: Sequence[Any]) -> tuple[int, tuple[int, ...]]:
        model, version, conversation, issue, day, trial, *sums = row
        label, (test, _, arm) = f"{model}:{version}", trial.rpartition(" ")
        kind = self._kinds.setdefault(Kind(label, issue, test, arm), len(self._kinds))
        place = self._places.setdefault((label, conversation), len(self._places))
        return place, (*sums, day.toordinal(), crc32(conversation.encode()), kind)


def _sums(after: int, last: int) -> Select[Any]:
    """A chat counts under the issue and day of its latest reply, and under its latest test."""
    chat = _row.model, _row.version, _row.conversation
    trial = func.max(case((_row.test != "", _row.test + " " + _row.arm), else_=""))
    sums = select(func.max(_row.number).label("latest"), trial.label("trial"), *(v.label(k) for k, v in _SUMS.items()))
    # `+ 0` keeps SQLite on the index that is in the order of chats.
    sums = sums.where(_row.number + 0 <= last).group_by(*chat)
    if after:
        new = feedback.alias().c
        sums = sums.where(tuple_(*chat).in_(select(new.model, new.version, new.conversation).where(new.number > after)))
    summed = sums.subquery()
    columns = *chat, _row.issue, _row.day, summed.c.trial, *(summed.c[name] for name in _SUMS)
    return select(*columns).join_from(summed, feedback, _row.number == summed.c.latest)
