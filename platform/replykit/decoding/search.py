"""Batched beam search and sampling. They know only a step function and a dictionary of tensors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from replykit.features.batch import END
from replykit.models.base import Cache

# ids [R], live [B, N] with R true entries, a cache of R rows -> the next word's chances [R, ids], the new cache
Step = Callable[[Tensor, Tensor, Cache], tuple[Tensor, Cache]]
# each row's best chances [R, width], weights [R], live [B, N] -> each child's weight [R, width], 0 where there is none
Branch = Callable[[NDArray, NDArray, NDArray], NDArray]

STRAGGLERS = 0.25  # the longest quarter of the samples take half of the steps, and are seldom shown
_TOP_WORDS = 32


class Hypothesis(NamedTuple):
    ids: list[int]
    probability: float
    finished: bool


def sample(
    step: Step,
    cache: Cache,
    seeds: Sequence[int],
    samples: int,
    temperature: float,
    max_words: int,
    stragglers: float = 0,
) -> list[list[Hypothesis]]:
    """Distinct replies for each seed, each with the share of the samples that wrote it.

    Samples that agree so far share one row. They are dealt out over its next words at even steps from one
    random offset, which is less noisy than a draw for each. Once only the share `stragglers` of them is still
    being written, and no two of those agree, they are left unfinished.
    """
    generators = (torch.Generator().manual_seed(seed) for seed in seeds)
    drawn = torch.stack([torch.rand(max_words, samples, generator=generator) for generator in generators], dim=1)
    offsets = iter(drawn.numpy())

    def branch(top: NDArray, counts: NDArray, live: NDArray) -> NDArray:
        edges = ((top / top[:, :1]) ** np.float64(1 / temperature)).cumsum(1)
        offset = next(offsets)[:, : live.shape[1]][live]
        dealt = np.floor(edges / edges[:, -1:] * counts[:, None] + offset[:, None])
        dealt[:, 1:] -= dealt[:, :-1].copy()
        return dealt

    found = _grow(step, cache, branch, _TOP_WORDS, samples, max_words, int(stragglers * samples))
    return [[reply._replace(probability=reply.probability / samples) for reply in replies] for replies in found]


def beam_search(step: Step, cache: Cache, beams: int, max_words: int) -> list[list[Hypothesis]]:
    """The likeliest replies for each example. A beam that ends keeps its place, so the rest go on narrower."""
    children: NDArray | int = 0
    room: NDArray | int = beams

    def branch(top: NDArray, weights: NDArray, live: NDArray) -> NDArray:
        nonlocal children, room
        room = room - np.maximum(children - live.sum(1, keepdims=True), 0)
        grid = np.zeros((*live.shape, top.shape[1]))
        grid[live] = top * weights[:, None]
        flat = grid.reshape(len(grid), -1)
        flat *= (-flat).argsort(kind="stable").argsort() < room
        children = np.count_nonzero(flat, axis=1, keepdims=True)
        return grid[live]

    return _grow(step, cache, branch, beams, 1, max_words)


def _grow(
    step: Step, cache: Cache, branch: Branch, width: int, weight: float, max_words: int, stragglers: int = 0
) -> list[list[Hypothesis]]:
    """The bookkeeping is in numpy, whose small operations cost a fraction of torch's."""
    first = next(iter(cache.values()))
    examples, device = len(first), first.device
    owners, ids, weights = np.arange(examples), np.full(examples, END), np.full(examples, float(weight))
    paths: list[list[int]] = [[] for _ in range(examples)]
    found: list[list[Hypothesis]] = [[] for _ in range(examples)]
    for position in range(1, max_words + 1):
        counts = np.bincount(owners, minlength=examples)
        live = np.arange(counts.max()) < counts[:, None]
        chances, cache = step(torch.from_numpy(ids).to(device), torch.from_numpy(live).to(device), cache)
        top, words = (best.numpy(force=True) for best in chances.topk(min(width, chances.shape[1])))
        children = branch(top, weights, live)
        parents, ranks = children.nonzero()
        owners, ids, weights = owners[parents], words[parents, ranks], children[parents, ranks]
        going = (ids != END) & (position < max_words)
        if stragglers:
            left = np.bincount(owners, weights * going)
            going &= ((left > stragglers) | (left > np.bincount(owners, going)))[owners]
        before, paths = paths, []
        columns = (column.tolist() for column in (owners, parents, ids, weights, going))
        for owner, parent, word, share, goes in zip(*columns, strict=True):
            path = before[parent] if word == END else [*before[parent], word]
            if goes:
                paths.append(path)
            else:
                found[owner].append(Hypothesis(path, share, word == END))
        if not paths:
            break
        owners, ids, weights = owners[going], ids[going], weights[going]
        rows = torch.from_numpy(parents[going]).to(device)
        cache = {name: state.index_select(0, rows) for name, state in cache.items()}
    return [sorted(replies, key=lambda reply: -reply.probability) for replies in found]
