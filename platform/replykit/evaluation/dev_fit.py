"""What a bundle learns from dev before it is sealed: the blend's weights, and what any model's scores mean."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING

from rapidfuzz.distance import Levenshtein

from replykit.conversations.schema import Conversation
from replykit.evaluation.metrics import Marks
from replykit.evaluation.replay import Due, replies_due
from replykit.registry.bundle import Bundle
from replykit.suggesting.asking import Asked
from replykit.suggesting.calibration import Calibration
from replykit.suggesting.proposer import Proposal
from replykit.suggesting.showing import candidates
from replykit.suggesting.suggester import BATCH, Suggester
from replykit.text.spelling import spell
from replykit.training.batching import chunks

if TYPE_CHECKING:
    from replykit.suggesting.blend.fitting import Lesson
    from replykit.suggesting.blend.pool import Pool

_TURNS = 600
_BLEND_TURNS = 2000
_TRIAL_TURNS = 1000
_PRICE = 0.01  # the points of saved@4 that one more distinct sample must earn
_SLOW_TURNS = 100  # for a pretrained model

Progress = Callable[[int, int], None]
Pools = list[tuple[Asked, "Pool"]]


def _silent(done: int, total: int) -> None:
    pass


def fit_on_dev(bundle: Bundle, dev: Sequence[Conversation], progress: Progress = _silent) -> None:
    suggester, turns = Suggester(bundle), replies_due(dev, bundle.reply_role)
    most = {"blend": _BLEND_TURNS, "pretrained": _SLOW_TURNS}.get(bundle.model, _TURNS)
    turns = random.Random(0).sample(turns, min(most, len(turns)))
    answer = _blended if bundle.model == "blend" else _proposed
    found, close = [], []
    for turn, (asked, pool) in zip(turns, answer(suggester, turns, progress), strict=True):
        reply = spell(turn.reply)
        for chosen in suggester.choose(asked, pool):
            found.append(chosen.evidence)
            close.append(3 * Levenshtein.distance(reply, spell(chosen.text)) <= len(reply))
    Calibration.fit(found, close).save(bundle.folder)


def blend_pools(
    suggester: Suggester, turns: Sequence[Due], progress: Progress = _silent, samples: int | None = None
) -> Pools:
    from replykit.suggesting.blend.proposer import Blend  # the other models may not need torch

    blend = suggester.proposer
    assert isinstance(blend, Blend)
    found: Pools = []
    for asked in _asked(suggester, turns, progress):
        found += zip(asked, blend.pools([one.request for one in asked], samples), strict=True)
    return found


def lessons(suggester: Suggester, turns: Sequence[Due], pools: Pools) -> list["Lesson"]:
    from replykit.suggesting.blend.fitting import Lesson

    role = suggester.bundle.reply_role
    return [
        Lesson.of(pool, candidates(pool.proposals, asked, suggester.lexicon, role), turn.reply)
        for turn, (asked, pool) in zip(turns, pools, strict=True)
    ]


def _blended(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[tuple[Asked, list[Proposal]]]:
    from replykit.suggesting.blend.fitting import fit_weights
    from replykit.suggesting.blend.weights import Weights

    samples = suggester.bundle.settings.blend.samples
    if samples is None:
        samples, pools = _enough_samples(suggester, turns, progress)
    else:
        pools = blend_pools(suggester, turns, progress)
    weights = replace(fit_weights(lessons(suggester, turns, pools), Weights.named()), samples=samples)
    weights.save(suggester.bundle.folder)
    return ((asked, weights.apply(pool)) for asked, pool in pools)


def _enough_samples(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> tuple[int, Pools]:
    """Samples take most of an answer's time, so many are drawn only where they save more typing than a few."""
    from replykit.suggesting.blend.weights import FEW_SAMPLES, MANY_SAMPLES, Weights

    prior, trial = Weights.named(), turns[:_TRIAL_TURNS]
    tried = {samples: blend_pools(suggester, trial, progress, samples) for samples in (MANY_SAMPLES, FEW_SAMPLES)}

    def merit(samples: int) -> float:
        texts = [[one.text for one in suggester.choose(asked, prior.apply(pool))] for asked, pool in tried[samples]]
        saved = Marks.of([turn.reply for turn in trial], texts).value("saved@4")
        return saved - _PRICE * fmean(len(pool.proposals) for _, pool in tried[samples])

    best = max(tried, key=merit) if trial else MANY_SAMPLES
    return best, tried[best] + blend_pools(suggester, turns[_TRIAL_TURNS:], progress, best)


def _proposed(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[tuple[Asked, list[Proposal]]]:
    for asked in _asked(suggester, turns, progress):
        yield from zip(asked, suggester.proposer.propose([one.request for one in asked]), strict=True)


def _asked(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[list[Asked]]:
    for number, some in enumerate(chunks(turns, BATCH)):
        progress(number * BATCH, len(turns))
        yield suggester.asker.ask([turn.query for turn in some])
