"""DATA, as users name it, turned into files of conversations."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.readers.formats import SUFFIXES, format_of, read_file
from replykit.readers.options import ReadOptions
from replykit.readers.report import Report

SPLITS = ("train", "dev", "test")
_SPLIT_OF_STEM = {**{split: split for split in SPLITS}, "val": "dev", "valid": "dev", "validation": "dev"}
_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Source:
    """One file. `split` is set where the user has split the data already."""

    path: Path
    split: str | None = None
    options: ReadOptions = _DEFAULTS

    def conversations(self, report: Report | None = None) -> Iterator[Conversation]:
        """The file's conversations. What is kept and dropped is added to `report` as they are read."""
        return read_file(self.path, self.options, report or Report())


def locate(data: str | Path, options: ReadOptions = _DEFAULTS) -> list[Source]:
    """The files that a file name, a folder or a glob stands for."""
    path = Path(data).expanduser()
    if "://" in str(data):
        raise ReplykitError(f"{data}: URLs are not supported. Give a local file, folder or glob.")
    if path.is_dir():
        files = [file for file in path.iterdir() if format_of(file) and _is_data(file)]
        if not files:
            raise ReplykitError(f"{data}: this folder holds no {', '.join(SUFFIXES)} file.")
    elif path.is_file():
        files = [path]
    elif path.exists():
        raise ReplykitError(f"{data}: not a regular file. Save the conversations to a file first.")
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 - may be absolute
        files = [file for file in matches if _is_data(file)]
        if not files:
            raise ReplykitError(f"{data}: no such file or folder.")
    return _with_splits(sorted(file.absolute() for file in files), options)


def _is_data(file: Path) -> bool:
    # Excel keeps a `~$` file beside each open workbook.
    return file.is_file() and not file.name.startswith((".", "~$"))


def _with_splits(files: list[Path], options: ReadOptions) -> list[Source]:
    splits = [_SPLIT_OF_STEM.get(file.name.lower().partition(".")[0]) for file in files]
    if "train" not in splits:
        return [Source(file, None, options) for file in files]
    if None in splits:
        stray = files[splits.index(None)]
        raise ReplykitError(f"{stray}: it lies beside a train file but names no split. Move or rename it.")
    return [Source(file, split, options) for file, split in zip(files, splits, strict=True)]
