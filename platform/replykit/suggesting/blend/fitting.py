"""Fitting the blend's weights to what agents really sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from replykit.decoding.choice import Candidate
from replykit.suggesting.blend.pool import Pool
from replykit.suggesting.blend.weights import WORTH_SCALE, Weights
from replykit.text.spelling import spell

_STEPS = 120
_BATCH = 48
_RATE = 0.02
_PICKS = 4
_SHARPNESS = 8.0
_FORECAST = 0.15
_PULL = 150.0  # towards the prior, as a number of turns
_LONGEST = 255


@dataclass(frozen=True)
class Lesson:
    """One dev turn, with N replies in its pool."""

    clues: Tensor  # [N, CLUES]
    chance: Tensor  # [N] the first guesses
    worth: Tensor  # [N]
    savings: Tensor  # [N, N] the words that showing one reply saves, if the agent means to send another
    saved: Tensor  # [N] the words that it really saved

    @classmethod
    def of(cls, pool: Pool, options: Sequence[Candidate], reply: str) -> Lesson:
        meant = [*(spell(option.text) for option in options), spell(reply)]
        edits = cdist([spell(option.shown) for option in options], meant, scorer=Levenshtein.distance, dtype=np.int32)
        savings = torch.from_numpy((list(map(len, meant)) - edits).clip(0, _LONGEST).astype(np.uint8))
        chance = torch.tensor([option.probability for option in options])
        worth = torch.tensor([option.worth * bool(option.shown) for option in options], dtype=torch.float32)
        return cls(torch.from_numpy(pool.clues), chance, worth, savings[:, :-1], savings[:, -1].float())


@torch.inference_mode(False)
def fit_weights(lessons: Sequence[Lesson], prior: Weights, steps: int = _STEPS) -> Weights:
    if not lessons:
        return prior
    start, generator = torch.from_numpy(prior.table), torch.Generator().manual_seed(0)
    change = torch.zeros_like(start, requires_grad=True)
    optimizer = torch.optim.Adam([change])
    steps = min(steps, len(lessons))
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        batch = [lessons[at] for at in torch.randint(len(lessons), (_BATCH,), generator=generator).tolist()]
        optimizer.zero_grad()
        (_loss(batch, start + change) + _PULL / len(lessons) * change.square().sum()).backward()
        optimizer.step()
    return Weights((start + change).detach().numpy())


def _loss(lessons: Sequence[Lesson], table: Tensor) -> Tensor:
    """The error in each reply's forecast saving, less what a softened greedy choice really saves.

    Both count the root of the words saved, or a few long macros would decide everything.
    """
    clues, first, worth, saved = (
        pad_sequence([getattr(lesson, name) for lesson in lessons], batch_first=True)
        for name in ("clues", "chance", "worth", "saved")
    )
    size, every = first.shape[1], torch.arange(len(lessons))
    savings = torch.stack([functional.pad(one.savings, (0, size - len(one.savings)) * 2) for one in lessons]).float()
    likelier, better = (clues @ table).unbind(2)
    chance = (first.clamp_min(1e-30).log() + likelier).softmax(1)[..., None]
    loss = _FORECAST * (((savings.sqrt() @ chance)[..., 0] - saved.sqrt()).square().sum(1) + 1e-3).sqrt()
    appeal, reward = (worth + 1e-9).log() + WORTH_SCALE * better, (saved + 4).sqrt() * 2 - 4
    for _ in range(_PICKS):
        scores = ((savings @ chance)[..., 0] + 0.01).log() + appeal
        loss = loss - ((_SHARPNESS * scores).softmax(1) * reward).sum(1)
        pick = scores.argmax(1)
        savings = (savings - savings[every, pick][:, None]).clamp_min_(0)
        reward = (reward - reward[every, pick][:, None]).clamp_min_(0)
    return loss.mean()
