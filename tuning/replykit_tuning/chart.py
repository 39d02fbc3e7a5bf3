"""The score against each setting, and below it the early dev loss, which stopped trials have too."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from replykit_tuning.record import Trial
from replykit_tuning.space import Choice, Range, Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INK, _FAINT, _BEST = "#1f5fa8", "#8a8f98", "#d1600f"


def draw(trials: Sequence[Trial], space: Space, model: str, file: Path) -> None:
    from matplotlib.figure import Figure

    measures = {
        "saved@4 on dev (%)": {one.number: one.saved for one in trials if one.saved is not None},
        "dev loss, a quarter into training": {
            one.number: one.early_loss for one in trials if one.early_loss is not None
        },
    }
    measures = {label: values for label, values in measures.items() if values}
    figure = Figure(figsize=(max(3.6 * len(space.axes), 6), 2.9 * len(measures) + 0.8), layout="constrained")
    grid = figure.subplots(len(measures), len(space.axes), sharex="col", sharey="row", squeeze=False)
    for row, (label, values) in zip(grid, measures.items(), strict=True):
        row[0].set_ylabel(label)
        for panel, (key, axis) in zip(row, space.axes.items(), strict=True):
            _panel(panel, trials, values, key, axis)
    for panel, key in zip(grid[-1], space.axes, strict=True):
        panel.set_xlabel(key)
    entries = {
        label: mark for panel in grid.flat for mark, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries), frameon=False)
    figure.suptitle(f"{model}: {len(trials)} trials")
    figure.savefig(file, dpi=110)


def _panel(panel: Axes, trials: Sequence[Trial], values: Mapping[int, float], key: str, axis: Choice | Range) -> None:
    best = max(trials, key=lambda one: -1 if one.saved is None else one.saved)
    places = {value: at for at, value in enumerate(_ordered(axis))} if isinstance(axis, Choice) else {}
    marks, by_place = defaultdict(list), defaultdict(list)
    for trial in trials:
        if trial.number in values:
            place = places.get(trial.point[key], trial.point[key])
            marks["best" if trial is best else trial.outcome].append((place, values[trial.number]))
            by_place[place].append(values[trial.number])
    if isinstance(axis, Choice):
        panel.set_xticks(list(places.values()), list(map(str, places)))
        panel.set_xlim(-0.4, len(places) - 0.6)
        means = {place: fmean(by_place[place]) for place in sorted(by_place)}
        panel.plot(list(means), list(means.values()), color=_FAINT, linewidth=1, label="mean")
    elif axis.logarithmic:
        panel.set_xscale("log")
    for kind, points in marks.items():
        colour = {"best": _BEST, "finished": _INK}.get(kind)
        style = (
            {"color": colour} if colour else {"facecolors": "none", "edgecolors": _FAINT if kind == "failed" else _INK}
        )
        panel.scatter(*zip(*points, strict=True), label=kind, zorder=3, **style)  # type: ignore[arg-type]
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(axis="y", linewidth=0.4)


def _ordered(axis: Choice) -> Sequence[object]:
    return sorted(axis.values) if all(isinstance(value, int | float) for value in axis.values) else axis.values
