"""Mining templates: for each issue, the few wordings that together match most of its replies."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from replykit.issues.classifier import IssueClassifier
from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import CustomerTally, Lexicon
from replykit.privacy.placeholders import BLANKS, blank
from replykit.templates.echoes import ECHO_FACTOR, echoed_words
from replykit.templates.likeness import Speller, near_copies
from replykit.templates.template import MAX_CHARACTERS, Template, template_id
from replykit.templates.wordings import wordings

if TYPE_CHECKING:
    from replykit.settings import Settings

MAX_MINED = 5000
_MAX_CHATS = 6000
_MAX_REPLIES = 60_000
_MAX_WORDINGS = 6000
_AT_ONCE = 256
_NEW_REPLIES = 1.5  # what a template must add to be worth a person's reading


@dataclass
class _Reply:
    """All the replies that have the same words."""

    spelled: str
    issues: Counter[str | None] = field(default_factory=Counter)
    customers: set[str] = field(default_factory=set)  # no more than it takes to be many


class _Wording(NamedTuple):
    text: str
    spelled: str
    matches: NDArray[np.intp]  # the replies that it is within a third of, in edits
    closeness: NDArray[np.float64]


def mine(
    chats: Callable[[], Iterable[Chat]] | Iterable[Chat],
    role: str,
    classifier: IssueClassifier,
    lexicon: Lexicon,
    settings: Settings,
) -> list[Template]:
    """Each issue picks its own, and so do the chats that have none. One that several issues pick is listed once."""
    enough, spell = settings.privacy.min_customers, Speller()
    texts: Counter[str] = Counter()
    by_words: dict[str, _Reply] = {}
    sample = heapq.nsmallest(_MAX_CHATS, chats() if callable(chats) else chats, key=lambda chat: chat.fingerprint)
    for chat, issue, text in _replies(sample, role, classifier):
        spelled = spell(text)
        reply = by_words.setdefault(spelled, _Reply(spelled))
        reply.issues[issue] += 1
        if len(reply.customers) < ECHO_FACTOR * enough:
            reply.customers.add(chat.customer)
        texts[text] += len(text) <= MAX_CHARACTERS
    replies = sorted(by_words.values(), key=lambda reply: len(reply.spelled))
    blanks = set(spell(" ".join(BLANKS)))
    counted = wordings(+texts, lexicon)
    if settings.templates.echoed_words:
        counted |= wordings(+texts, lexicon, echoed_words(sample, role, enough))
    shared = _shared_pairs(replies, enough, blanks)
    usable = [
        (text, spelled)
        for text in sorted(counted, key=lambda text: (-counted[text], template_id(text, role)))
        if len(spelled := spell(text)) <= settings.templates.max_words and _pairs(spelled, blanks) <= shared
    ]
    pool = [
        wording
        for wording in _matched(usable[:_MAX_WORDINGS], replies)
        if _said_to_several(wording, replies, enough * (1 if lexicon.allows(wording.text) else ECHO_FACTOR), blanks)
    ]
    counts: defaultdict[str | None, NDArray[np.int32]] = defaultdict(lambda: np.zeros(len(replies), np.int32))
    for at, reply in enumerate(replies):
        for issue, count in reply.issues.items():
            counts[issue][at] = count
    everywhere = np.array([reply.issues.total() for reply in replies])
    templates = []
    for at, issues in _pick(pool, counts, settings.templates.per_issue).items():
        issue = issues[0] if len(issues) == 1 else None
        said = everywhere if issue is None else counts[issue]
        text, count = pool[at].text, int(said[pool[at].matches].sum())
        coverage = round(float(count / said.sum()), 4)
        templates.append(Template(template_id(text, role), text, issue, count=count, coverage=coverage, role=role))
    return sorted(templates, key=lambda template: (template.issue or "", -template.count, template.id))


def _replies(chats: Iterable[Chat], role: str, classifier: IssueClassifier) -> Iterator[tuple[Chat, str | None, str]]:
    room, named = _MAX_REPLIES, set(classifier.issues if len(classifier.issues) > 1 else ())
    for chat in chats:
        issue = classifier.of_chat(chat)
        for at in chat.reply_positions(role):
            room -= 1
            yield chat, issue if issue in named else None, blank(chat.turns[at].text)
        if room <= 0:
            return


def _pairs(spelled: str, blanks: set[str]) -> set[str]:
    """Its words and word pairs, other than blanks."""
    return {first + second for first, second in pairwise(spelled) if not {first, second} & blanks} | set(
        spelled
    ) - blanks


def _shared_pairs(replies: Iterable[_Reply], enough: int, blanks: set[str]) -> set[str]:
    tally: CustomerTally[str] = CustomerTally(enough)
    for reply in replies:
        pairs = _pairs(reply.spelled, blanks)
        for customer in islice(reply.customers, enough):
            tally.add(pairs, customer)
    return tally.common


def _said_to_several(wording: _Wording, replies: Sequence[_Reply], enough: int, blanks: set[str]) -> bool:
    """Public words can still tell one customer's story. So each pair of them must recur in replies like this one."""

    def recurs(pair: str) -> bool:
        customers: set[str] = set()
        for at in wording.matches:
            if pair in replies[at].spelled:
                customers |= replies[at].customers
                if len(customers) >= enough:
                    return True
        return False

    pairs = _pairs(wording.spelled, blanks)
    return bool(pairs) and all(map(recurs, pairs))


def _matched(usable: list[tuple[str, str]], replies: Sequence[_Reply]) -> Iterator[_Wording]:
    spelled = [reply.spelled for reply in replies]
    lengths = np.array(list(map(len, spelled)))
    for length, group in groupby(sorted(usable, key=lambda one: len(one[1])), key=lambda one: len(one[1])):
        # Only replies of about the same length can be within a third.
        first, last = np.searchsorted(lengths, [0.75 * length, 1.5 * length + 0.1])
        alike, band = list(group), lengths[first:last]
        for start in range(0, len(alike), _AT_ONCE):
            part = alike[start : start + _AT_ONCE]
            rows = cdist([one for _, one in part], spelled[first:last], scorer=Levenshtein.distance, dtype=np.int32)
            for (text, one), edits in zip(part, rows, strict=True):
                close = np.flatnonzero(3 * edits <= band)
                yield _Wording(text, one, first + close, 1 - edits[close] / band[close] / 4)


def _pick(
    pool: Sequence[_Wording], counts: dict[str | None, NDArray[np.int32]], each: int
) -> dict[int, list[str | None]]:
    """The issues that picked each wording. They pick in turn, and none a near copy of what any has picked."""
    spelled = [wording.spelled for wording in pool]
    barred = np.zeros(len(pool), bool)
    picked: dict[int, list[str | None]] = {}
    largest_first = sorted(counts, key=lambda issue: (-counts[issue].sum(), issue or ""))
    pickers = {issue: _greedy(pool, counts[issue], barred) for issue in largest_first}
    for _ in range(each):
        for issue, picker in pickers.items():
            if len(picked) < MAX_MINED and (at := next(picker, None)) is not None:
                if at not in picked:
                    barred |= near_copies([spelled[at]], spelled)[0]
                    barred[at] = False
                picked.setdefault(at, []).append(issue)
    return picked


def _greedy(pool: Sequence[_Wording], counts: NDArray[np.int32], barred: NDArray[np.bool_]) -> Iterator[int]:
    """Each time, the wording that adds most. Gains only fall, so an old one is a bound, and few are worked out anew."""
    covered = np.zeros(len(counts))

    def gain(at: int) -> float:
        _, _, matches, closeness = pool[at]
        return float(np.maximum(closeness - covered[matches], 0) @ counts[matches])

    heap = sorted((-gain(at), at) for at in range(len(pool)))
    while heap and -heap[0][0] >= _NEW_REPLIES:
        bound, at = heapq.heappop(heap)
        if barred[at]:
            continue
        if (now := gain(at)) < -bound:
            heapq.heappush(heap, (-now, at))
            continue
        covered[pool[at].matches] = np.maximum(covered[pool[at].matches], pool[at].closeness)
        yield at
