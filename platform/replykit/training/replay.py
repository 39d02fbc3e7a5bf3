"""A GPU spends a small network's step waiting for Python. As a CUDA graph, the step is one call."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from replykit.features.batch import Batch
from replykit.layers.tracing import FIXED
from replykit.training.rooms import Layout, Room

_MOST_WORDS = 1 << 16  # padding and all. A larger batch keeps a GPU busy as it is, and padding would fill its memory


@dataclass(frozen=True)
class _Recording[T]:
    layout: Layout
    block: Tensor
    graph: torch.cuda.CUDAGraph
    result: T


class Replayed[T]:
    """Does the same `work` on each batch, without waiting for the GPU. The next call overwrites a result's tensors.

    `work` is run only while it is recorded, once for each room. So it must change nothing, and choose by shapes alone.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._recordings: list[_Recording[T]] = []
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, work: Callable[[Batch], T], batch: Batch) -> T:
        room = Room.of(batch)
        if room.rounded().words > _MOST_WORDS:
            return work(batch)
        recording = next((one for one in self._recordings if one.layout.room.holds(room)), None)
        recording = recording or self._record(work, room.rounded(), batch)
        recording.block.copy_(recording.layout.packed(batch, pinned=True), non_blocking=True)
        recording.graph.replay()
        return recording.result

    def _record(self, work: Callable[[Batch], T], room: Room, batch: Batch) -> _Recording[T]:
        grown = room.beside(self._recordings[-1].layout.room) if self._recordings else room
        layout = Layout(grown if grown.words <= _MOST_WORDS else room, batch)
        block, graph = layout.packed(batch).to(self._device), torch.cuda.CUDAGraph()
        torch.cuda.synchronize(self._device)
        with fixed_shapes(), torch.cuda.stream(self._stream):
            if not self._recordings:
                work(layout.batch(block))  # CUDA's libraries cannot start up during a recording
                gc.collect()  # nor can an earlier training's graphs be freed
                torch.cuda.empty_cache()
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                result = work(layout.batch(block))
            finally:
                graph.capture_end()
        torch.cuda.synchronize(self._device)
        self._recordings.append(_Recording(layout, block, graph, result))
        return self._recordings[-1]


@contextmanager
def fixed_shapes() -> Iterator[None]:
    """With TF32 products, which need none of bf16's casts."""
    fixed, precision = FIXED.set(True), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(precision)
        FIXED.reset(fixed)
