"""A memory's chats, and a row of terms for the history before each of their replies."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from replykit.privacy.chat import Chat
from replykit.retrieval.retriever import Lookup
from replykit.retrieval.terms import history_terms

_CHATS = "memory.jsonl"
_ROWS = "index.safetensors"
_PARSED_CHATS = 1 << 15


class Archive:
    def __init__(self, lines: list[str], arrays: dict[str, NDArray]) -> None:
        self.lines = lines
        self._arrays = arrays
        self.chat = lru_cache(_PARSED_CHATS)(lambda number: Chat.from_json(lines[number]))
        self.chat_of = arrays["chats"]
        self.positions = arrays["positions"]
        self.lengths = arrays["lengths"]
        self.terms = arrays["terms"]
        self.starts = arrays["starts"]  # of each row in `terms`

    def __len__(self) -> int:
        return len(self.chat_of)

    @classmethod
    def build(cls, chats: Iterable[Chat], role: str) -> Archive:
        lines, owners, positions, terms, lengths = [], [], [], [], []
        for number, chat in enumerate(chats):
            lines.append(chat.to_json())
            for position in chat.reply_positions(role):
                found, weights = history_terms(chat.context(position))
                owners.append(number)
                positions.append(position)
                terms.append(found)
                lengths.append(weights.sum())
        arrays = {
            "chats": np.array(owners, np.int32),
            "positions": np.array(positions, np.int32),
            "terms": np.concatenate([np.empty(0, np.int32), *terms]),
            "starts": np.cumsum([0, *map(len, terms)]),
            "lengths": np.array(lengths, np.float32),
        }
        return cls(lines, arrays)

    def revised(self, kept: Sequence[bool], added: Archive) -> Archive:
        """The chats that are `kept`, in their order, and then those of `added`."""
        stays = np.array(kept, bool)
        rows, sizes = stays[self.chat_of], np.diff(self.starts)
        lines = [line for line, keep in zip(self.lines, kept, strict=True) if keep]
        numbers = np.cumsum(stays, dtype=np.int32) - 1
        arrays = {
            "chats": np.concatenate([numbers[self.chat_of[rows]], added.chat_of + len(lines)]),
            "positions": np.concatenate([self.positions[rows], added.positions]),
            "terms": np.concatenate([self.terms[rows.repeat(sizes)], added.terms]),
            "starts": np.cumsum(np.concatenate([[0], sizes[rows], np.diff(added.starts)])),
            "lengths": np.concatenate([self.lengths[rows], added.lengths]),
        }
        return Archive(lines + added.lines, arrays)

    def save(self, folder: Path) -> None:
        with (folder / _CHATS).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in self.lines)
        save_file(self._arrays, folder / _ROWS)

    @classmethod
    def load(cls, folder: Path) -> Archive:
        return cls((folder / _CHATS).read_text("utf-8").split("\n")[:-1], load_file(folder / _ROWS))

    @staticmethod
    def count(folder: Path) -> int:
        """The rows of a saved archive, without loading it."""
        with safe_open(folder / _ROWS, "numpy") as file:
            return file.get_slice("chats").get_shape()[0]

    def chats(self) -> Iterator[Chat]:
        return map(Chat.from_json, self.lines)

    def row_terms(self, row: int) -> NDArray[np.int32]:
        return self.terms[self.starts[row] : self.starts[row + 1]]

    def gather(self, rows: NDArray) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The rows' terms, end to end, and where each row starts."""
        starts, ends = self.starts.take(rows), self.starts[1:].take(rows)
        sizes = ends - starts
        return slices(self.terms, starts, ends), sizes.cumsum() - sizes

    @cached_property
    def duplicates(self) -> Duplicates:
        return Duplicates(self)


def slices(array: NDArray, starts: NDArray, ends: NDArray) -> NDArray:
    """End to end. Joining bytes is much quicker than indexing, or than `np.concatenate`."""
    view = array.data
    parts = [view[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return np.frombuffer(b"".join(parts), array.dtype)


class Duplicates:
    """Chats with one fingerprint are one group. A search returns a group once, and never the query's own."""

    def __init__(self, archive: Archive) -> None:
        self._groups: dict[str, int] = {}
        self._fingerprints_of_id: dict[str, list[str]] = defaultdict(list)
        group_of_chat = []
        for chat in map(json.loads, archive.lines):
            group_of_chat.append(self._groups.setdefault(chat["fingerprint"], len(self._groups)))
            self._fingerprints_of_id[chat["id"]].append(chat["fingerprint"])
        self.group_of = np.array(group_of_chat, np.int32)[archive.chat_of]
        self._rows = np.argsort(self.group_of, kind="stable")
        self._starts = np.searchsorted(self.group_of[self._rows], range(len(self._groups) + 1)).tolist()

    def barred(self, lookup: Lookup) -> set[str]:
        """The fingerprints that may not be returned."""
        return {*self._fingerprints_of_id.get(lookup.chat_id or "", ()), lookup.fingerprint or ""} & self._groups.keys()

    def rows(self, fingerprint: str) -> NDArray[np.intp]:
        group = self._groups[fingerprint]
        return self._rows[self._starts[group] : self._starts[group + 1]]
