"""The step that every model shares: from a pool of likely replies to the few that are shown."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from replykit.text.spelling import spell

_LUCK = 0.9
_FEWEST_DRAWS = 25
_NEAR_COPY = 0.25  # the share of its words in which it differs from an earlier pick, at most
_NEAR_COPY_WORTH = 0.6


class Candidate(NamedTuple):
    """A reply that the agent might send. One that cannot be shown is still evidence of what will be said."""

    text: str
    probability: float
    shown: str  # the text less what is private; empty if that leaves no reply
    worth: float = 1.0  # the share of its saving that counts, if it may read badly; at 0 it is never shown


class Pick(NamedTuple):
    at: int  # in the pool
    share: float  # of the pool's probability that it closely matches
    near: float  # and that it is within half the length of
    votes: int  # how many of the pool's replies it closely matches


def choose(pool: Sequence[Candidate], k: int) -> list[Pick]:
    """Greedily pick the set with the highest expected saving, taking the pool as the agent's possible replies."""
    said: dict[str, float] = {}
    forms: dict[str, dict[str, float]] = {}  # replies with the same words differ in case and punctuation
    worths: dict[str, float] = {}
    likeliest: dict[str, int] = {}
    wordings = [spell(candidate.text) for candidate in pool]
    for at, (wording, (text, probability, shown, worth)) in enumerate(zip(wordings, pool, strict=True)):
        said[wording] = said.get(wording, 0) + probability
        if worth and (spelled := wording if shown == text else spell(shown)):
            chances = forms.setdefault(spelled, {})
            chances[shown] = chances.get(shown, 0) + probability * worth
            worths[spelled] = max(worths.get(spelled, 0), worth)
            if probability > pool[likeliest.setdefault(shown, at)].probability:
                likeliest[shown] = at
    if not forms:
        return []
    options = list(forms)
    chance = np.array(list(said.values()))
    lengths = np.array(list(map(len, said)))
    edits = cdist(options, list(said), scorer=Levenshtein.distance, dtype=np.int32)  # [shown, said]
    shares, votes = chance / (chance.sum() or 1), np.array(list(Counter(wordings).values()))
    # Every reply is in the pool by one draw of luck, which is hardly a vote for itself.
    draw = np.minimum(chance, min(median(candidate.probability for candidate in pool), chance.sum() / _FEWEST_DRAWS))
    savings = np.maximum(lengths - edits, 0) * (chance - _LUCK * draw * (edits == 0))
    left = np.array(list(worths.values()), float)

    picks = []
    saved = np.zeros(len(said))
    for _ in range(min(k, len(options))):
        gains = np.maximum(savings - saved, 0).sum(axis=1)
        best = int(np.where(left > 0, gains * left, -1).argmax())
        chances = forms[options[best]]
        close, near = 3 * edits[best] <= lengths, 2 * edits[best] <= lengths
        at = likeliest[max(chances, key=chances.__getitem__)]
        picks.append(Pick(at, float(close @ shares), float(near @ shares), int(close @ votes)))
        saved = np.maximum(saved, savings[best])
        apart = cdist([options[best]], options, scorer=Levenshtein.normalized_distance)[0]
        left[apart <= _NEAR_COPY] *= _NEAR_COPY_WORTH
        left[best] = 0
    return picks
