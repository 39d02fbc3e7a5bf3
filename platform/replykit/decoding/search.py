"""Batched beam search and sampling. They know only a step function and a dictionary of rows.

Their own work is in numpy: it is many operations on a few numbers, and each costs several times as much in torch.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replykit.features.batch import END

Ids = NDArray[np.int64]
Chances = NDArray[np.float32]
Rows = Mapping[str, Any]  # tensors or arrays, each with a row for every reply that is being written

# ids [R], each row's example in rising order, a cache of R rows -> the next word's chances [R, ids], the new cache
Step = Callable[[Ids, list[int], Rows], tuple[Chances, Rows]]
# chances [R, ids], weights [R], each row's example -> the children's parents in rising order, words and weights
Branch = Callable[[Chances, NDArray[np.float64], list[int]], tuple[Ids, Ids, NDArray[np.float64]]]


class Pruning(NamedTuple):
    """What sampling leaves out."""

    rarest: float = 0.01  # of the likeliest word's chance, for a word that may be drawn
    stragglers: float = 0  # once only this share of the samples is being written, and no two agree, they stop


LIGHT = Pruning()
STRAGGLERS = 0.25  # the longest quarter of the samples take half of the steps, and are seldom shown


class Hypothesis(NamedTuple):
    ids: list[int]
    probability: float
    finished: bool


def sample(
    step: Step,
    cache: Rows,
    seeds: Sequence[int],
    samples: int,
    temperature: float,
    max_words: int,
    pruning: Pruning = LIGHT,
) -> list[list[Hypothesis]]:
    """Distinct replies for each seed, each with the share of the samples that wrote it.

    Samples that agree so far share one row. They are dealt out over its next words at even steps from one
    random offset, which is less noisy than a draw for each.
    """
    draws = [iter(memoryview(np.random.default_rng(seed).random(max_words * samples))) for seed in seeds]

    def branch(chances: Chances, counts: NDArray, owners: list[int]) -> tuple[Ids, Ids, NDArray]:
        best = chances.max(1)
        places = (chances >= pruning.rarest * best[:, None]).ravel().nonzero()[0]
        rows, words = np.divmod(places, chances.shape[1])
        odds = np.power(chances.take(places) / best.take(rows), 1 / temperature, dtype=float)
        offsets = np.array([next(draws[owner]) for owner in owners])
        # Each row ends at a whole number, so one running sum serves them all.
        dealt = np.floor((odds * (counts / np.bincount(rows, odds))[rows]).cumsum() + offsets[rows])
        dealt[1:] -= dealt[:-1].copy()
        born = (dealt > 0).nonzero()[0]
        return rows[born], words[born], dealt[born]

    found = _grow(step, cache, branch, samples, max_words, int(pruning.stragglers * samples))
    return [[Hypothesis(ids, count / samples, finished) for ids, count, finished in replies] for replies in found]


def beam_search(step: Step, cache: Rows, beams: int, max_words: int) -> list[list[Hypothesis]]:
    """The likeliest replies for each example. A beam that ends keeps its place, so the rest go on narrower."""
    ended: Counter[int] = Counter()

    def branch(chances: Chances, weights: NDArray, owners: list[int]) -> tuple[Ids, Ids, NDArray]:
        width, kept = chances.shape[1], []
        joint = (chances * weights[:, None]).ravel()
        for owner, count in Counter(owners).items():
            first = owners.index(owner) * width
            own = joint[first : first + count * width]
            room = min(beams - ended[owner], int(np.count_nonzero(own)))
            kept.append(first + np.sort(np.argpartition(-own, room - 1)[:room]))
            ended[owner] += int((kept[-1] % width == END).sum())
        best = np.concatenate(kept)
        return best // width, best % width, joint[best]

    return _grow(step, cache, branch, 1, max_words)


def _grow(
    step: Step, cache: Rows, branch: Branch, weight: float, max_words: int, stragglers: int = 0
) -> list[list[Hypothesis]]:
    owners = list(range(len(next(iter(cache.values())))))
    ids, weights = np.full(len(owners), END), np.full(len(owners), weight, float)
    paths: list[list[int]] = [[] for _ in owners]
    found: list[list[Hypothesis]] = [[] for _ in owners]
    for position in range(1, max_words + 1):
        chances, cache = step(ids, owners, cache)
        parents, ids, weights = branch(chances, weights, owners)
        born = zip(parents.tolist(), ids.tolist(), weights.tolist(), strict=True)
        children = [(owners[parent], paths[parent], word, share) for parent, word, share in born]
        open_ones = [(owner, share) for owner, _, word, share in children if word != END]
        going = _worth_going_on(open_ones, stragglers) if position < max_words else set()
        kept, owners, paths = [], [], []
        for at, (owner, path, word, share) in enumerate(children):
            if word == END:
                found[owner].append(Hypothesis(path, share, True))
            elif owner in going:
                kept.append(at)
                owners.append(owner)
                paths.append([*path, word])
            else:
                found[owner].append(Hypothesis([*path, word], share, False))
        if not kept:
            break
        if len(kept) < len(children):
            left = np.array(kept)
            parents, ids, weights = parents[left], ids[left], weights[left]
        cache = {name: state[parents] for name, state in cache.items()}
    return [sorted(replies, key=lambda reply: -reply.probability) for replies in found]


def _worth_going_on(rows: list[tuple[int, float]], stragglers: int) -> set[int]:
    """The examples with more rows than `stragglers`, or with samples that agree."""
    # An example's rows lie together.
    crowded = {owner for (owner, _), (later, _) in zip(rows, rows[stragglers:], strict=False) if owner == later}
    return crowded | {owner for owner, weight in rows if weight > 1}
