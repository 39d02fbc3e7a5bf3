"""From the share of its pool that a suggestion matches, to the chance that the agent's reply is close to it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from replykit.decoding.choice import Pick
from replykit.privacy.lexicon import Lexicon, units
from replykit.suggesting.proposer import Request
from replykit.workspace import read_stored, write_stored

FORMAT = 2  # 1 lacked the first two weights
_FILE = "calibration.json"
_FLOOR = 0.003
_LATEST_TURNS = 6
_RARELY = 0.02  # the share of dev turns that count as unfamiliar
_STEEPNESS = 3
_PRIOR = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # the share itself
_PRIOR_STRENGTH = 1.0
_NEWTON_STEPS = 25


class Familiarity(NamedTuple):
    words: float  # the share of the other side's latest words that the team uses too
    match: float  # the best match's score, for a model that retrieves

    @classmethod
    def of(cls, request: Request, lexicon: Lexicon, role: str) -> Familiarity:
        theirs = [units(text) for who, text in request.context.turns[-_LATEST_TURNS:] if who != role]
        found = frozenset().union(*theirs)
        known = (len(found & lexicon.public) + 1) / (len(found) + 1)
        return cls(known, max((match.score for match in request.matches), default=0))


def evidence(pick: Pick, rank: int, length: int, familiarity: Familiarity) -> list[float]:
    odds, near = (math.log((share + _FLOOR) / (1 - min(share, 1) + _FLOOR)) for share in (pick.share, pick.near))
    return [near, math.log1p(pick.votes), 1, odds, max(odds + 2, 0), rank == 0, math.log(length / 8), *familiarity]


@dataclass(frozen=True)
class Calibration:
    weights: Sequence[float] = _PRIOR
    least_familiar: Sequence[float] = (0.0, 0.0)  # that dev turns usually are

    def chance(self, found: list[float]) -> float:
        """Dev has no strange chats to learn from, so a chat less familiar than nearly all of dev is marked down."""
        pairs = zip(found[-len(self.least_familiar) :], self.least_familiar, strict=True)
        strangeness = math.prod(min(value / least, 1) for value, least in pairs if least)
        return strangeness**_STEEPNESS / (1 + math.exp(-float(np.dot(self.weights, found))))

    @classmethod
    def fit(cls, found: Sequence[list[float]], close: Sequence[bool]) -> Calibration:
        """Logistic regression that stays near the share itself when there is little to go on."""
        if not found:
            return cls()
        inputs, weights = np.array(found), np.array(_PRIOR)
        for _ in range(_NEWTON_STEPS):
            chances = 1 / (1 + np.exp(-inputs @ weights))
            slope = inputs.T @ (chances - close) + _PRIOR_STRENGTH * (weights - _PRIOR)
            curve = (inputs.T * chances * (1 - chances)) @ inputs + _PRIOR_STRENGTH * np.eye(len(weights))
            step = np.linalg.solve(curve, slope)
            weights -= step / max(np.abs(step).max(), 1)
        return cls(weights.tolist(), np.quantile(inputs[:, -len(Familiarity._fields) :], _RARELY, axis=0).tolist())

    def save(self, folder: Path) -> None:
        write_stored(folder / _FILE, FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Calibration:
        stored = cls(**read_stored(folder / _FILE, FORMAT)) if (folder / _FILE).exists() else cls()
        return cls([*[0.0] * (len(_PRIOR) - len(stored.weights)), *stored.weights], stored.least_familiar)
