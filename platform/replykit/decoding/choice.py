"""The step that every model shares: from a pool of likely replies to the few that are shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from replykit.text.words import words

_LUCK = 0.9
_SCREENED_WORTH = 0.7


class Candidate(NamedTuple):
    """A reply that the agent might send. One that cannot be shown is still evidence of what will be said."""

    text: str
    probability: float
    shown: str | None


def choose(pool: Sequence[Candidate], k: int) -> list[tuple[str, float]]:
    """Greedily pick the set with the highest expected saving, taking the pool as the agent's possible replies.

    Each pick comes with the share of the pool that it closely matches.
    """
    letters: dict[str, str] = {}

    def spell(text: str) -> str:  # a character for each word turns word edits into string edits
        return "".join(letters.setdefault(word, chr(len(letters))) for word in words(text))

    said: dict[str, float] = {}
    forms: dict[str, dict[str, float]] = {}  # replies with the same words differ in case and punctuation
    for text, probability, shown in pool:
        spelled = spell(text)
        said[spelled] = said.get(spelled, 0) + probability
        if shown and (spelled := spelled if shown == text else spell(shown)):
            chances = forms.setdefault(spelled, {})
            chances[shown] = chances.get(shown, 0) + probability
    if not forms:
        return []
    chance = np.array(list(said.values()))
    lengths = np.array(list(map(len, said)))
    edits = cdist(list(forms), list(said), scorer=Levenshtein.distance, dtype=np.int32)  # [shown, said]
    close = (3 * edits <= lengths) @ chance / chance.sum()
    # Every reply is in the pool by one draw of luck, which is hardly a vote for itself.
    votes = chance - _LUCK * min(candidate.probability for candidate in pool) * (edits == 0)
    savings = np.maximum(lengths - edits, 0) * votes
    worth = np.array([1.0 if spelled in said else _SCREENED_WORTH for spelled in forms])

    texts = [max(chances, key=chances.__getitem__) for chances in forms.values()]
    picks = []
    saved = np.zeros(len(said))
    for _ in range(min(k, len(texts))):
        gains = np.maximum(savings - saved, 0).sum(axis=1)
        best = int(np.where(worth > 0, gains * worth, -1).argmax())
        picks.append((texts[best], float(close[best])))
        saved = np.maximum(saved, savings[best])
        worth[best] = 0
    return picks
