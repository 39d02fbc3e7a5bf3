"""What a sweep may vary, and the order in which it tries it."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.model_kind import RANKED
from replykit.settings import Settings

_TOP_K = ("memory.top_k", (1, 2, 3, 5))
_HIDDEN = ("model.hidden", (64, 128, 256))
_DRAWS = 200
_PARTS = 4  # of a range, which are visited evenly
# Other settings change what the loss is taken over, or do not reach it at all.
_SEEN_IN_LOSS = ("memory.", "model.", "retrieval.", "training.")
_SHAPING_A_RANKERS_LOSS = ("model.negatives", "training.batch_size")

Point = dict[str, Any]
Checked = Callable[[Point], Settings]  # the sweep's settings with these changes


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    def draw(self, generator: random.Random) -> Any:
        return generator.choice(self.values)

    def holds(self, value: Any) -> bool:
        return value in self.values

    def part(self, value: Any) -> Any:
        return value


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @property
    def logarithmic(self) -> bool:
        return self.low > 0 and self.high >= 10 * self.low

    def draw(self, generator: random.Random) -> float:
        share = generator.random()
        value = self.low * (self.high / self.low) ** share if self.logarithmic else self.low + share * self._width
        return round(value) if isinstance(self.low, int) else min(max(float(f"{value:.3g}"), self.low), self.high)

    def holds(self, value: Any) -> bool:
        return value is not None and self.low <= value <= self.high

    def part(self, value: float) -> int:
        share = (
            math.log(value / self.low, self.high / self.low) if self.logarithmic else (value - self.low) / self._width
        )
        return min(int(_PARTS * share), _PARTS - 1)

    @property
    def _width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Space:
    axes: dict[str, Choice | Range]

    @classmethod
    def read(cls, entries: Iterable[tuple[str, str, Any]], checked: Checked) -> Space:
        """Each entry is where it was written, a setting, and a list of its values or `LOW..HIGH`."""
        axes = {}
        for place, key, given in entries:
            try:
                axes[key] = _axis(key, given, checked)
            except ReplykitError as error:
                raise ReplykitError(f"{place}{error}") from None
        return cls(axes)

    @classmethod
    def usual(cls, model: str, fixed: Iterable[str]) -> Space:
        """The DRMN paper's two, as far as the model has them and the user has not fixed them."""
        kind = model_kind(model)
        having = [_TOP_K] * bool(kind.network and kind.retrieves) + [_HIDDEN] * bool(kind.network)
        fixed = {*fixed, *[_HIDDEN[0]] * (model == "pretrained")}
        axes: dict[str, Choice | Range] = {key: Choice(values) for key, values in having if key not in fixed}
        if not axes:
            raise ReplykitError(f"Nothing is left to sweep for {model}. Name a setting, as in --sweep KEY=A,B,C.")
        return cls(axes)

    def points(self, usual: Mapping[str, Any]) -> Iterator[Point]:
        """Each once: the `usual` one first, if it is in the space, then always one of the values least tried.

        The order never changes, so a sweep can go on, and can be given more trials.
        """
        generator = random.Random(0)
        tried: Counter[tuple[str, Any]] = Counter()
        seen: list[Point] = []

        def parts(point: Point) -> list[tuple[str, Any]]:
            return [(key, axis.part(point[key])) for key, axis in self.axes.items()]

        fresh = [{key: usual[key] for key in self.axes}] if all(a.holds(usual[k]) for k, a in self.axes.items()) else []
        while fresh := fresh or [point for point in self._draws(generator, len(seen)) if point not in seen]:
            seen.append(min(fresh, key=lambda point: sum(map(tried.__getitem__, parts(point)))))
            tried.update(parts(seen[-1]))
            yield seen[-1]
            fresh = []

    def shows_in_loss(self, model: str) -> bool:
        """Whether dev losses can be compared across it, so that a trial can be stopped early."""
        ranks = model_kind(model).proposer == RANKED
        return all(
            key.startswith(_SEEN_IN_LOSS) and not (ranks and key in _SHAPING_A_RANKERS_LOSS) for key in self.axes
        )

    def _draws(self, generator: random.Random, seen: int) -> Iterator[Point]:
        """Enough that the last point of a grid is not missed."""
        return ({key: axis.draw(generator) for key, axis in self.axes.items()} for _ in range(_DRAWS + 20 * seen))


def _axis(key: str, given: Any, checked: Checked) -> Choice | Range:
    def typed(value: Any) -> Any:
        return checked({key: value}).flat()[key]

    if key.startswith(("split.", "privacy.")):
        raise ReplykitError(f"`{key}` cannot be swept, as every trial must meet the same data. Give it with --set.")
    if isinstance(given, str) and given.count("..") == 1 and "/" not in given:
        low, high = (typed(end.strip()) for end in given.split(".."))
        if type(low) not in (int, float) or low >= high:
            raise ReplykitError(f"`{key}`: a range runs from a smaller number to a larger, such as 0.1..0.4.")
        return Range(low, high)
    values = tuple(dict.fromkeys(map(typed, given if isinstance(given, list | tuple) else [given])))
    if len(values) < 2:
        raise ReplykitError(f"`{key}`: a sweep needs two values or more, such as [1, 3], or a range, such as 1..5.")
    return Choice(values)
