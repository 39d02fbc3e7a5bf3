"""A file's bytes and lines, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from replykit.readers.limits import MAX_CHARACTERS, check_length
from replykit.readers.refusal import Refusal

# UTF-32 comes first, as its little-endian mark begins with UTF-16's.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}


@contextmanager
def open_bytes(path: Path) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise Refusal("the gzip file is damaged or cut short") from None


def read_pieces(path: Path, encoding: str, size: int) -> Iterator[tuple[int, str]]:
    """Each line with its number. A line longer than `size` comes in several pieces."""
    with open_bytes(path) as stream:
        head = stream.peek(4)
        encoding = next((name for name, marks in _MARKS.items() if head.startswith(marks)), encoding)
        text = io.TextIOWrapper(stream, encoding)
        number = 1
        try:
            while piece := text.readline(size):
                yield number, piece
                number += piece[-1] == "\n"
        except UnicodeError as error:
            # The decoder reads ahead of the lines that were handed out.
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            name = encoding.removesuffix("-sig").upper()
            cause = f"not {name} text, or cut short. Name its encoding, as in --encoding cp1252"
            raise Refusal(cause, number) from None


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    for number, line in read_pieces(path, encoding, MAX_CHARACTERS + 1):
        check_length(len(line), "line", number)
        if number == 1 and "\0" in line[:4]:
            raise Refusal("not text. If it is UTF-16 with no byte-order mark, add --encoding utf-16-le", 1)
        yield line
