"""Running one exported function."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

# The number is the format's. Graphs are made from the weights, so a bundle without these still answers, through torch.
FOLDER = "graphs-2"
UTTERANCES_KEPT = 4096  # a chat's turns come again with each query, and so do the memory's favourite replies

Arrays = dict[str, NDArray]


class Graph:
    """Several threads may call it at once. Each call stays on its own thread."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every set of shapes that it has met
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._outputs = [one.name for one in self._session.get_outputs()]
        self._names = [name.removeprefix("=") for name in self._outputs]

    def __call__(self, given: Mapping[str, NDArray]) -> Arrays:
        """`given` may hold more than it reads."""
        found = self._session.run(self._outputs, {name: given[name] for name in self._inputs})
        return dict(zip(self._names, found, strict=True))


def graphs_of(bundle: Path, network: str) -> Path | None:
    return folder if (folder := bundle / FOLDER / network).is_dir() else None


def utterance(role: int, words: Sequence[int]) -> Arrays:
    """What a graph that reads one utterance takes."""
    return {"words": np.array(words, np.int64), "role": np.array([role], np.int64)}
