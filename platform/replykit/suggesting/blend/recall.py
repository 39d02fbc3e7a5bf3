"""The blend's retrieved replies: those that followed similar histories, and those of agents with the same habits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replykit.privacy.chat import Context, Utterance
from replykit.privacy.placeholders import blank
from replykit.retrieval.archive import Archive, slices
from replykit.retrieval.retriever import Lookup, Match
from replykit.suggesting.blend.habits import Habits
from replykit.suggesting.blend.openings import Openings
from replykit.suggesting.blend.table import Table
from replykit.suggesting.blend.traces import Traces
from replykit.suggesting.proposer import Request
from replykit.text.spelling import spell

_ALIKE_CHATS = 150
_UNMATCHED = 0.8  # of the worst match's score, for a reply that the search did not find
_MOST_BEGUN = 512  # replies that begin as typed, and are weighed
_RANKED = 0.04  # a unit of the ranker's logit, against one of the cosine
_CHATS_KEPT = 64
REPLIES_KEPT = 1 << 15


class Ending(NamedTuple):
    """How a history ends, spelled."""

    speaker: str
    turn: str
    reply: str  # the agent's last

    @classmethod
    def of(cls, turns: Sequence[Utterance], role: str) -> Ending:
        speaker, last = turns[-1] if turns else ("", "")
        reply = next((text for who, text in reversed(turns) if who == role), "")
        return cls(speaker, spell(blank(last)), spell(blank(reply)))


class PastReply(NamedTuple):
    text: str  # as it is lent
    borrowed: str  # its words that its own chat held before it, spelled
    before: Ending
    remembered: bool


@dataclass(frozen=True)
class Recalled:
    replies: list[PastReply]
    searched: NDArray[np.bool_]  # whether the search found it
    score: NDArray[np.float64]  # the search's
    state: NDArray[np.float64]  # the cosine of DRMN's states
    ranked: NDArray[np.float64]  # the ranker's logit
    habits: NDArray[np.float64]


class Recall:
    def __init__(self, traces: Traces, role: str, size: int) -> None:
        self._role = role
        self._size = size
        self._habits = Habits(traces.terms, np.cumsum([0, *traces.term_counts]))
        self._openings = Openings(traces.openings)
        self._firsts = np.cumsum([0, *traces.replies])
        self._states, self._vectors = Table(traces.states, cosines=True), Table(traces.vectors)
        self._rows = np.arange(len(traces.states))
        self._reply = lru_cache(REPLIES_KEPT)(self._read)
        self._row = lru_cache(REPLIES_KEPT)(self._find_row)
        self._likeness = lru_cache(_CHATS_KEPT)(self._alike)

    def reply_of(self, archive: Archive, match: Match) -> PastReply:
        return self._reply(archive, self._row(archive, match.chat.fingerprint, match.position))

    def begun(self, request: Request) -> NDArray[np.intp]:
        """The rows, of other chats, whose replies begin with what has been typed."""
        rows, archive = self._openings.rows(request.typed.folded), _archive(request)
        return rows[self._likeness(archive, request.context, request.chat_id)[archive.chat_of[rows]] >= 0]

    def find(self, request: Request, state: NDArray[np.float32], vector: NDArray[np.float32]) -> Recalled:
        """`state` is DRMN's for this chat, and `vector` the ranker's."""
        archive = _archive(request)
        chat_of, likeness = archive.chat_of, self._likeness(archive, request.context, request.chat_id)
        scores = {self._row(archive, match.chat.fingerprint, match.position): match.score for match in request.matches}
        floor = _UNMATCHED * min(scores.values(), default=0)
        if request.typed:
            theirs = self.begun(request)
            begun = self._openings.begin_so(list(scores), request.typed.folded)
            scores = dict(compress(scores.items(), begun))
            theirs = theirs[_largest(likeness[chat_of[theirs]], _MOST_BEGUN)]
        else:
            chats = _largest(likeness, _ALIKE_CHATS)
            chats = chats[likeness[chats] > 0]
            theirs = slices(self._rows, self._firsts[chats], self._firsts[chats + 1])
        fit = (
            self._states.times(theirs, state)
            + _RANKED * self._vectors.times(theirs, vector)
            + likeness[chat_of[theirs]]
        )
        rows = np.array(list(dict.fromkeys([*scores, *theirs[_largest(fit, self._size)].tolist()])), int)
        return Recalled(
            replies=[self._reply(archive, row) for row in rows.tolist()],
            searched=np.arange(len(rows)) < len(scores),
            score=np.array([scores.get(row, floor) for row in rows.tolist()], float),
            state=self._states.times(rows, state),
            ranked=self._vectors.times(rows, vector),
            habits=likeness[chat_of[rows]],
        )

    def _alike(self, archive: Archive, context: Context, chat_id: str | None) -> NDArray[np.float64]:
        """Below 0 for the chat itself, and its duplicates."""
        likeness, duplicates = self._habits.likeness(context.turns, self._role), archive.duplicates
        for fingerprint in duplicates.barred(Lookup(context, chat_id)):
            likeness[archive.chat_of[duplicates.rows(fingerprint)]] = -1
        return likeness

    def _find_row(self, archive: Archive, fingerprint: str, position: int) -> int:
        rows = archive.duplicates.rows(fingerprint).tolist()
        return next((row for row in rows if archive.positions[row] == position), rows[0])

    def _read(self, archive: Archive, row: int) -> PastReply:
        chat, position = archive.chat(int(archive.chat_of[row])), int(archive.positions[row])
        text, context = chat.as_lent(position).text, chat.context(position)
        held = "".join([spell(blank(earlier)) for earlier in context.texts()])
        borrowed = "".join(sorted(word for word in set(spell(blank(text))) if word in held))
        return PastReply(text, borrowed, Ending.of(context.turns, self._role), chat.remembered)


def _archive(request: Request) -> Archive:
    assert request.archive is not None, "the blend retrieves"
    return request.archive


def _largest(values: NDArray, count: int) -> NDArray[np.intp]:
    return np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
