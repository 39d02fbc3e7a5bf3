"""DATA, as users name it, turned into files of conversations."""

import glob
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from replykit.conversations.jsonl import parse_lines
from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError

SPLITS = ("train", "dev", "test")
_SPLIT_OF_STEM = {**{split: split for split in SPLITS}, "val": "dev", "valid": "dev", "validation": "dev"}
_SUFFIXES = (".jsonl", ".jsonl.gz")


@dataclass(frozen=True)
class Source:
    """One file. `split` is set where the user has split the data already."""

    path: Path
    split: str | None = None

    def conversations(self) -> Iterator[Conversation]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rb") as lines:
                yield from parse_lines(lines, Conversation, str(self.path))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ReplykitError(f"{self.path}: the gzip file is damaged or cut short.") from None
        except OSError as error:
            raise ReplykitError(f"{self.path}: {error.strerror}.") from None


def locate(data: str | Path) -> list[Source]:
    """The files that a file name, a folder or a glob stands for."""
    path = Path(data).expanduser()
    if "://" in str(data):
        raise ReplykitError(f"{data}: URLs are not supported. Give a local file, folder or glob.")
    if path.is_dir():
        files = [file for file in path.iterdir() if file.name.lower().endswith(_SUFFIXES)]
        files = [file for file in files if not file.name.startswith(".")]
        if not files:
            raise ReplykitError(f"{data}: this folder holds no {' or '.join(_SUFFIXES)} file.")
    elif path.is_file():
        files = [path]
    elif path.exists():
        raise ReplykitError(f"{data}: not a regular file. Save the conversations to a file first.")
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 - may be absolute
        files = [file for file in matches if file.is_file()]
        if not files:
            raise ReplykitError(f"{data}: no such file or folder.")
    return _with_splits(sorted(file.absolute() for file in files))


def _with_splits(files: list[Path]) -> list[Source]:
    splits = [_SPLIT_OF_STEM.get(file.name.lower().partition(".")[0]) for file in files]
    if "train" not in splits:
        return [Source(file) for file in files]
    if None in splits:
        stray = files[splits.index(None)]
        raise ReplykitError(f"{stray}: it lies beside a train file but names no split. Move or rename it.")
    return [Source(file, split) for file, split in zip(files, splits, strict=True)]
