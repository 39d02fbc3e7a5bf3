"""A pretrained text encoder with its tokenizer, on the GPU if there is one."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoTokenizer

from replykit.hub import downloading

LETTERS_PER_TOKEN = 16  # a text is cut to this many first, so that a very long one costs no more
_BATCH_TOKENS = 1024

Tokens = dict[str, list[int]]


class Transformer:
    def __init__(self, folder: Path, kind: Any, layers: int | None = None, **options: Any) -> None:
        """With `layers`, those above that many are left out."""
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        with downloading(str(folder)):
            self.tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
            if layers and layers < AutoConfig.from_pretrained(folder, local_files_only=True).num_hidden_layers:
                options["num_hidden_layers"] = layers
            model = kind.from_pretrained(
                folder, local_files_only=True, use_safetensors=True, dtype=torch.float32, **options
            )
        self.model = model.to(self.device).eval()

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def tokens(self, *texts: list[str], limit: int) -> list[Tokens]:
        """One list of texts, or two for pairs."""
        if not texts[0]:
            return []
        columns = self.tokenizer(*texts, truncation=True, max_length=min(limit, self.tokenizer.model_max_length))
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def batch(self, rows: Sequence[Tokens]) -> dict[str, torch.Tensor]:
        return dict(self.tokenizer.pad(list(rows), return_tensors="pt").to(self.device))

    def read(self, rows: Sequence[Tokens], output: Callable[[dict[str, torch.Tensor]], torch.Tensor]) -> NDArray:
        """`output` for each row, in order. Rows of like length share a batch, so little is spent on padding."""
        order = np.argsort([-len(row["input_ids"]) for row in rows], kind="stable").tolist()
        with torch.inference_mode():
            parts = [output(self.batch(batch)).float().cpu() for batch in self._batches([rows[n] for n in order])]
        return torch.cat(parts).numpy()[np.argsort(order)]

    def _batches(self, longest_first: list[Tokens]) -> Iterator[list[Tokens]]:
        room, start = _BATCH_TOKENS * (16 if self.device.type == "cuda" else 1), 0
        while start < len(longest_first):
            size = max(room // len(longest_first[start]["input_ids"]), 1)
            yield longest_first[start : start + size]
            start += size


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
