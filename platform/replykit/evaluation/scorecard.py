"""All that a comparison needs of one model, from one replay. Its only text is the exhibits', screened."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from replykit.errors import ReplykitError
from replykit.evaluation.diversity import diversity
from replykit.evaluation.exhibits import Screen
from replykit.evaluation.heat_map import HeatMap, heat_maps
from replykit.evaluation.metrics import Marks
from replykit.evaluation.replay import Due, mark, replay
from replykit.registry.bundle import Bundle
from replykit.suggesting.suggester import Suggester
from replykit.workspace import read_stored, write_stored

FORMAT = 1
_TIMED = 30
_HEAT_MAPS = 2


@dataclass(frozen=True)
class Scorecard:
    marks: Marks
    diversity: dict[str, float]
    latency: list[float]  # of a lone query, in milliseconds: the median and the 95th percentile
    exhibits: list[list[str]]
    heat_maps: list[HeatMap]  # of the first exhibits, for a model that reads a memory

    @classmethod
    def of(cls, bundle: Bundle, turns: Sequence[Due], exhibits: Sequence[int], screen: Screen) -> Scorecard:
        suggester = Suggester(bundle)
        answers = replay(suggester, turns)
        if cause := next((answer.degraded for answer in answers if answer.degraded), None):
            raise ReplykitError(f"Its answers were degraded, so their figures would mislead: {cause}")
        texts = [[suggestion.text for suggestion in answer.suggestions] for answer in answers]
        shown = [[screen.reply(turns[at].query, bundle.reply_role, text) for text in texts[at]] for at in exhibits]
        mapped = [turns[at].query for at in exhibits[:_HEAT_MAPS]]
        maps = heat_maps(bundle, mapped, screen.lexicon) if mapped and bundle.model == "drmn" else []
        return cls(mark(turns, answers), diversity(texts), _latency(suggester, turns), shown, maps)

    def save(self, path: Path) -> None:
        write_stored(path, FORMAT, vars(self) | {"marks": self.marks.to_json()})

    @classmethod
    def load(cls, path: Path) -> Scorecard:
        stored = read_stored(path, FORMAT)
        return cls(Marks.from_json(stored.pop("marks")), **stored)


def _latency(suggester: Suggester, turns: Sequence[Due]) -> list[float]:
    times = []
    for turn in random.Random(0).sample(turns, min(_TIMED, len(turns))):
        started = time.perf_counter()
        suggester.suggest(turn.query)
        times.append(1000 * (time.perf_counter() - started))
    return np.percentile(times, (50, 95)).tolist()
