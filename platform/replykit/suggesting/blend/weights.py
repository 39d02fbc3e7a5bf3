"""How the clues change a reply's chance of being sent, and its worth as a suggestion."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replykit.suggesting.blend.pool import CLUES, Pool
from replykit.suggesting.proposer import Proposal
from replykit.workspace import read_stored, write_stored

FORMAT = 1
WORTH_SCALE = 0.2
_FILE = "blend.json"

# Where a fit starts, and stays when dev is small. benchmarks/blend.py fits such a table on several corpora.
_PRIOR: dict[str, tuple[float, float]] = {
    "generated": (-0.14, -0.01),
    "template": (-0.05, -0.03),
    "searched": (0.01, -0.01),
    "score": (0.03, -0.01),
    "state": (-0.13, 0.04),
    "habits": (0.13, 0.05),
    "same_speaker": (-0.06, -0.02),
    "same_last_turn": (-0.02, 0.05),
    "same_last_reply": (0.15, 0.04),
    "ranked": (0.4, 0.1),
    "missing_words": (-0.04, 0.0),
    "log_chance": (0.06, 0.07),
    "length": (-0.1, -0.07),
    "worth": (-0.13, 0.0),
    "said_before": (-0.15, -0.01),
    "just_said": (-0.05, 0.01),
    "latest_words": (-0.04, 0.04),
    "chat_words": (0.04, 0.05),
    "near_generated": (0.08, 0.08),
    "near_searched": (0.06, 0.08),
    "near_habits": (-0.08, 0.03),
    "near_templates": (-0.05, 0.06),
    "at_generated": (-0.06, 0.04),
    "at_searched": (0.08, 0.07),
    "at_habits": (-0.1, 0.05),
    "at_templates": (0.08, 0.07),
}


@dataclass(frozen=True)
class Weights:
    table: NDArray[np.float32]  # [CLUES, 2] for the chance, and for the worth

    @classmethod
    def named(cls, weights: dict[str, tuple[float, float]] = _PRIOR) -> Weights:
        return cls(np.array([weights.get(clue, (0, 0)) for clue in CLUES], np.float32))

    def apply(self, pool: Pool) -> list[Proposal]:
        factors = np.exp(pool.clues @ self.table * (1, WORTH_SCALE)).tolist()
        return [
            Proposal(text, probability * likelier, source, worth * better)
            for (text, probability, source, worth), (likelier, better) in zip(pool.proposals, factors, strict=True)
        ]

    def save(self, folder: Path) -> None:
        write_stored(folder / _FILE, FORMAT, {"weights": dict(zip(CLUES, self.table.tolist(), strict=True))})

    @classmethod
    def load(cls, folder: Path) -> Weights:
        return cls.named(read_stored(folder / _FILE, FORMAT)["weights"]) if (folder / _FILE).exists() else cls.named()
