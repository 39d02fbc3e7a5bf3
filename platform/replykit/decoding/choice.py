"""The step that every model shares: from a pool of likely replies to the few that are shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from replykit.text.words import words

_LUCK = 0.9


class Candidate(NamedTuple):
    """A reply that the agent might send. One that cannot be shown is still evidence of what will be said."""

    text: str
    probability: float
    shown: str  # the text less what is private; empty if that leaves no reply
    worth: float = 1.0  # the share of its saving that counts, if it may read badly; at 0 it is never shown


def choose(pool: Sequence[Candidate], k: int) -> list[tuple[str, float]]:
    """Greedily pick the set with the highest expected saving, taking the pool as the agent's possible replies.

    Each pick comes with the share of the pool that it closely matches.
    """
    letters: dict[str, str] = {}

    def spell(text: str) -> str:  # a character for each word turns word edits into string edits
        return "".join(letters.setdefault(word, chr(len(letters))) for word in words(text))

    said: dict[str, float] = {}
    forms: dict[str, dict[str, float]] = {}  # replies with the same words differ in case and punctuation
    worths: dict[str, float] = {}
    for text, probability, shown, worth in pool:
        spelled = spell(text)
        said[spelled] = said.get(spelled, 0) + probability
        if worth and (spelled := spelled if shown == text else spell(shown)):
            chances = forms.setdefault(spelled, {})
            chances[shown] = chances.get(shown, 0) + probability * worth
            worths[spelled] = max(worths.get(spelled, 0), worth)
    if not forms:
        return []
    chance = np.array(list(said.values()))
    lengths = np.array(list(map(len, said)))
    edits = cdist(list(forms), list(said), scorer=Levenshtein.distance, dtype=np.int32)  # [shown, said]
    close = (3 * edits <= lengths) @ chance / chance.sum()
    # Every reply is in the pool by one draw of luck, which is hardly a vote for itself.
    votes = chance - _LUCK * min(candidate.probability for candidate in pool) * (edits == 0)
    savings = np.maximum(lengths - edits, 0) * votes
    left = np.array(list(worths.values()))

    texts = [max(chances, key=chances.__getitem__) for chances in forms.values()]
    picks = []
    saved = np.zeros(len(said))
    for _ in range(min(k, len(texts))):
        gains = np.maximum(savings - saved, 0).sum(axis=1)
        best = int(np.where(left > 0, gains * left, -1).argmax())
        picks.append((texts[best], float(close[best])))
        saved = np.maximum(saved, savings[best])
        left[best] = 0
    return picks
