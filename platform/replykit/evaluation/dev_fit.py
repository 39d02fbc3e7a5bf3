"""What a bundle learns from dev before it is sealed: the blend's weights, and what any model's scores mean."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from rapidfuzz.distance import Levenshtein

from replykit.conversations.schema import Conversation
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
_SLOW_TURNS = 100  # for a pretrained model

Progress = Callable[[int, int], None]


def _silent(done: int, total: int) -> None:
    pass


def fit_on_dev(bundle: Bundle, dev: Sequence[Conversation], progress: Progress = _silent) -> None:
    suggester, turns = Suggester(bundle), replies_due(dev, bundle.reply_role)
    most = {"blend": _BLEND_TURNS, "pretrained": _SLOW_TURNS}.get(bundle.model, _TURNS)
    turns = [turns[at] for at in sorted(random.Random(0).sample(range(len(turns)), min(most, len(turns))))]
    answer = _blended if bundle.model == "blend" else _proposed
    found, close = [], []
    for turn, (asked, pool) in zip(turns, answer(suggester, turns, progress), strict=True):
        reply = spell(turn.reply)
        for chosen in suggester.choose(asked, pool):
            found.append(chosen.evidence)
            close.append(3 * Levenshtein.distance(reply, spell(chosen.text)) <= len(reply))
    Calibration.fit(found, close).save(bundle.folder)


def blend_pools(suggester: Suggester, turns: Sequence[Due], progress: Progress = _silent) -> list[tuple[Asked, Pool]]:
    from replykit.suggesting.blend.proposer import Blend  # the other models may not need torch

    assert isinstance(suggester.proposer, Blend)
    pools = suggester.proposer.pools
    batches = _asked(suggester, turns, progress)
    return [pair for asked in batches for pair in zip(asked, pools([one.request for one in asked]), strict=True)]


def lessons(suggester: Suggester, turns: Sequence[Due], pools: Sequence[tuple[Asked, Pool]]) -> list[Lesson]:
    from replykit.suggesting.blend.fitting import Lesson

    role = suggester.bundle.reply_role
    return [
        Lesson.of(pool, candidates(pool.proposals, asked, suggester.lexicon, role), turn.reply)
        for turn, (asked, pool) in zip(turns, pools, strict=True)
    ]


def _blended(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[tuple[Asked, list[Proposal]]]:
    from replykit.suggesting.blend.fitting import fit_weights
    from replykit.suggesting.blend.weights import Weights

    pools = blend_pools(suggester, turns, progress)
    weights = fit_weights(lessons(suggester, turns, pools), Weights.named())
    weights.save(suggester.bundle.folder)
    return ((asked, weights.apply(pool)) for asked, pool in pools)


def _proposed(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[tuple[Asked, list[Proposal]]]:
    for asked in _asked(suggester, turns, progress):
        yield from zip(asked, suggester.proposer.propose([one.request for one in asked]), strict=True)


def _asked(suggester: Suggester, turns: Sequence[Due], progress: Progress) -> Iterator[list[Asked]]:
    for number, some in enumerate(chunks(turns, BATCH)):
        progress(number * BATCH, len(turns))
        yield suggester.asker.ask([turn.query for turn in some])
