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
# A term's place is the turn that it was in, the topic or the profile. It rides in the low bits, through one sort.
_TOPIC, _PROFILE = len(_TURN_WEIGHTS), len(_TURN_WEIGHTS) + 1
_WEIGHTS = np.array([*_TURN_WEIGHTS, _TOPIC_WEIGHT, _PROFILE_WEIGHT], np.float32)
_PLACE_BITS = 3
_TAGS = np.array([place * _SALT << _PLACE_BITS | place for place in range(len(_WEIGHTS))])

Terms = tuple[NDArray[np.int32], NDArray[np.float32]]


@lru_cache(maxsize=1 << 12)
def _hashes(role: str, text: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """An utterance's words, and the same with its word pairs and its role."""
    found = words(blank(text))[-_MAX_WORDS:]
    pairs = map(" ".join, pairwise([f"<{role}>", *found]))
    hashes = np.fromiter(map(crc32, map(str.encode, [*found, f"<{role}>", *pairs])), np.int64)
    return hashes[: len(found)], hashes


def history_terms(context: Context) -> Terms:
    """A word in the last turn and the same word a turn earlier are different terms."""
    latest = [_hashes(*turn) for turn in reversed(context.turns[-_TOPIC_TURNS:])]
    latest.append(_hashes("", ""))  # the start of the chat
    recent = [full for _, full in latest[:_TOPIC]]
    fields = np.array([crc32(f"{key}={blank(value)}".encode()) for key, value in context.profile.items()], np.int64)
    parts = [*recent, *(singles for singles, _ in latest), fields]
    places = [*range(len(recent)), *[_TOPIC] * len(latest), _PROFILE]
    wide = np.concatenate(parts) << _PLACE_BITS
    wide += _TAGS.take(places).repeat(list(map(len, parts)))
    keys = (wide & (TERMS << _PLACE_BITS) - 1).astype(np.int32)
    keys.sort()
    terms = keys >> _PLACE_BITS
    first = np.ones(len(terms), bool)
    np.not_equal(terms[1:], terms[:-1], out=first[1:])
    return terms[first], _WEIGHTS.take(keys[first] & (1 << _PLACE_BITS) - 1)
