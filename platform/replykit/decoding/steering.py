"""Making a search write the words that the agent has begun to type."""

from collections.abc import Sequence

from replykit.decoding.search import Chances, Ids, Rows, Step

_FLOOR = 1e-9  # a typed word is written even if the model rules it out


class Steering:
    """A step function that allows only `allowed[example][position]` for as long as that list runs."""

    def __init__(self, step: Step, allowed: Sequence[Sequence[Sequence[int]]]) -> None:
        self.chances = [1.0] * len(allowed)  # that each reply would have begun so by itself
        self._step = step
        self._allowed = allowed
        self._position = 0

    def __call__(self, ids: Ids, owners: list[int], cache: Rows) -> tuple[Chances, Rows]:
        chances, cache = self._step(ids, owners, cache)
        for example, choices in enumerate(self._allowed):
            if self._position < len(choices):
                row = owners.index(example)  # it has one reply until its last constraint
                kept = choices[self._position]
                left = chances[row, kept] + _FLOOR / len(kept)
                self.chances[example] *= float(left.sum())
                chances[row] = 0
                chances[row, kept] = left / left.sum()
        self._position += 1
        return chances, cache
