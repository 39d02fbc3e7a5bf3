"""Batched beam search and sampling. They know only a step function and a dictionary of tensors."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from replykit.features.batch import END
from replykit.models.base import Cache

# ids [R], live [B, N] with R true entries, a cache of R rows -> the next word's chances [R, ids], the new cache
Step = Callable[[Tensor, Tensor, Cache], tuple[Tensor, Cache]]
# each row's best chances [R, width], weights [R, 1], live [B, N] -> its children's weights [R, width], or 0
Branch = Callable[[Tensor, Tensor, Tensor], Tensor]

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
    offsets = iter(drawn)

    def branch(top: Tensor, counts: Tensor, live: Tensor) -> Tensor:
        edges = (top / top[:, :1]).double().pow_(1 / temperature).cumsum(1)
        offset = next(offsets)[:, : live.shape[1]].masked_select(live)
        dealt = (edges / edges[:, -1:]).mul_(counts).add_(offset[:, None]).floor_()
        return dealt.diff(prepend=torch.zeros_like(counts))

    found = _grow(step, cache, branch, _TOP_WORDS, samples, max_words, int(stragglers * samples))
    return [[reply._replace(probability=reply.probability / samples) for reply in replies] for replies in found]


def beam_search(step: Step, cache: Cache, beams: int, max_words: int) -> list[list[Hypothesis]]:
    """The likeliest replies for each example. A beam that ends keeps its place, so the rest go on narrower."""
    children, room = torch.tensor(0), torch.tensor(beams)

    def branch(top: Tensor, weights: Tensor, live: Tensor) -> Tensor:
        nonlocal children, room
        room = room - (children - live.sum(1, keepdim=True)).clamp_min(0)
        grid = weights.new_zeros(*live.shape, top.shape[1])
        grid[live] = top * weights
        flat = grid.flatten(1)
        flat *= flat.argsort(descending=True, stable=True).argsort() < room
        children = flat.count_nonzero(1)[:, None]
        return grid[live]

    return _grow(step, cache, branch, beams, 1, max_words)


class _Row(NamedTuple):
    """A reply that is being written."""

    owner: int
    parent: int  # its row of the cache
    ids: list[int]
    weight: float


def _grow(
    step: Step, cache: Cache, branch: Branch, width: int, weight: float, max_words: int, stragglers: int = 0
) -> list[list[Hypothesis]]:
    first = next(iter(cache.values()))
    examples, device = len(first), first.device
    rows, ids = [_Row(at, at, [], weight) for at in range(examples)], torch.full((examples,), END, device=device)
    found: list[list[Hypothesis]] = [[] for _ in range(examples)]
    for position in range(1, max_words + 1):
        counts = Counter(row.owner for row in rows)
        live = torch.arange(max(counts.values())) < torch.tensor([[counts[example]] for example in range(examples)])
        chances, cache = step(ids, live.to(device), cache)
        top, words = (best.cpu() for best in chances.topk(min(width, chances.shape[1])))
        shares = branch(top, torch.tensor([row.weight for row in rows], dtype=torch.float64)[:, None], live)
        born = shares.nonzero(as_tuple=True)
        children = []
        for parent, word, share in zip(born[0].tolist(), words[born].tolist(), shares[born].tolist(), strict=True):
            owner, _, path, _ = rows[parent]
            if word == END:
                found[owner].append(Hypothesis(path, share, True))
            else:
                children.append(_Row(owner, parent, [*path, word], share))
        going = _worth_going_on(children, stragglers) if position < max_words else set()
        for child in children:
            if child.owner not in going:
                found[child.owner].append(Hypothesis(child.ids, child.weight, False))
        if not (rows := [child for child in children if child.owner in going]):
            break
        parents, ids = torch.tensor([[row.parent for row in rows], [row.ids[-1] for row in rows]], device=device)
        cache = {name: state.index_select(0, parents) for name, state in cache.items()}
    return [sorted(replies, key=lambda reply: -reply.probability) for replies in found]


def _worth_going_on(rows: list[_Row], stragglers: int) -> set[int]:
    """The examples with more rows than `stragglers`, or with samples that agree."""
    counts = Counter(row.owner for row in rows)
    return {row.owner for row in rows if row.weight > 1 or counts[row.owner] > stragglers}
