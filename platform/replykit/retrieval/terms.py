"""A history as weighted search terms."""

from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from replykit.privacy.chat import Context
from replykit.privacy.placeholders import blank
from replykit.text.words import words

TERMS = 1 << 20
# What was just said says most about what comes next.
_TURN_WEIGHTS = (1.0, 0.9, 0.6, 0.4)
_TOPIC_WEIGHT = 0.5
_TOPIC_TURNS = 12
_PROFILE_WEIGHT = 0.5
_MAX_WORDS = 64
_SALT = 0x9E3779B1

Terms = tuple[NDArray[np.int32], NDArray[np.float32]]


@lru_cache(maxsize=1 << 12)
def _hashes(role: str, text: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """An utterance's words, and the same with its word pairs and its role."""
    found = words(blank(text))[-_MAX_WORDS:]
    singles = {crc32(word.encode()) for word in found}
    pairs = {crc32(f"{first} {second}".encode()) for first, second in pairwise([f"<{role}>", *found])}
    return np.fromiter(singles, np.int64), np.fromiter({crc32(f"<{role}>".encode()), *singles, *pairs}, np.int64)


def history_terms(context: Context) -> Terms:
    """A word in the last turn and the same word a turn earlier are different terms."""
    latest = [_hashes(*turn) for turn in reversed(context.turns[-_TOPIC_TURNS:])]
    latest.append(_hashes("", ""))  # the start of the chat
    groups = [(full, weight) for (_, full), weight in zip(latest, _TURN_WEIGHTS, strict=False)]
    groups += [(np.empty(0, np.int64), 0.0)] * (len(_TURN_WEIGHTS) - len(groups))
    groups.append((np.concatenate([singles for singles, _ in latest]), _TOPIC_WEIGHT))
    fields = [crc32(f"{key}={blank(value)}".encode()) for key, value in context.profile.items()]
    groups.append((np.array(fields, np.int64), _PROFILE_WEIGHT))
    terms = np.concatenate([hashes + place * _SALT for place, (hashes, _) in enumerate(groups)]) % TERMS
    weights = np.repeat([weight for _, weight in groups], [len(hashes) for hashes, _ in groups])
    distinct, first = np.unique(terms, return_index=True)
    return distinct.astype(np.int32), weights[first].astype(np.float32)
