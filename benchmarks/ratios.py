"""Timing contenders in turns, and printing how they stand to each other."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

ROUNDS = 5


def seconds[T](call: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    times = []
    for one in inputs:
        started = time.perf_counter()
        call(one)
        times.append(time.perf_counter() - started)
    return times


def show(name: str, first: Sequence[float], second: Sequence[float], unit: str = "ms") -> None:
    """Each has a figure from every round. Those in `ms` are given in seconds."""
    scale, ratios = 1000 if unit == "ms" else 1, np.divide(first, second)
    spread = f" ({ratios.min():.2f} to {ratios.max():.2f})" if len(ratios) > 1 else ""
    figures = f"{scale * np.median(first):,.1f} / {scale * np.median(second):,.1f} {unit}"
    print(f"{name}: {figures} = {np.median(ratios):.2f}{spread}", flush=True)
