"""Whose chats a bundle was made from, as digests, so that `erase` can tell which weights saw a customer."""

from dataclasses import dataclass
from pathlib import Path

from replykit.workspace import read_stored, write_stored

FORMAT = 1
_FILE = "customers.json"


@dataclass(frozen=True)
class Customers:
    trained: frozenset[str] | None = None  # none for a bundle from before they were recorded
    judged: frozenset[str] = frozenset()  # in the dev or test split
    cleaned: frozenset[str] = frozenset()  # erased from all of the bundle but its weights

    def save(self, folder: Path) -> None:
        lists = {name: None if found is None else sorted(found) for name, found in vars(self).items()}
        write_stored(folder / _FILE, FORMAT, lists)

    @classmethod
    def load(cls, folder: Path) -> Customers:
        if not (folder / _FILE).exists():
            return cls()
        stored = read_stored(folder / _FILE, FORMAT)
        return cls(**{name: frozenset(found) for name, found in stored.items() if found is not None})
