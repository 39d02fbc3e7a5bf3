"""Excel workbooks, with a row for each message."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from replykit.readers.cells import cell_text
from replykit.readers.columns import find_header
from replykit.readers.layout import Reading
from replykit.readers.limits import HEADER_ROWS
from replykit.readers.message import Message
from replykit.readers.options import ReadOptions
from replykit.readers.refusal import Refusal
from replykit.readers.stream import open_bytes

Rows = Iterator[tuple[int, list[str]]]

# openpyxl passes on whatever the archive or the XML parser raises.
_ARCHIVE_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_DAMAGE = (*_ARCHIVE_DAMAGE, SyntaxError, LookupError, TypeError, ValueError)


def read(path: Path, reading: Reading) -> Iterator[Message]:
    with open_bytes(path) as stream:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                yield from reading.table(_table(book.worksheets, reading.options))
        except _DAMAGE:
            raise Refusal("not an xlsx workbook, or one that is damaged, cut short or encrypted") from None


def _table(sheets: list[Any], options: ReadOptions) -> Rows:
    """The rows of the one sheet that holds messages, from its header on."""
    tables: dict[str, Rows] = {}
    refusal = None
    for sheet in sheets:
        if options.sheet is None or sheet.title.casefold() == options.sheet.casefold():
            rows = _rows(sheet)
            head = list(islice(rows, HEADER_ROWS))
            try:
                tables[sheet.title] = chain(head[find_header(head, options) :], rows)
            except Refusal as error:
                refusal = refusal or error
    if not tables:
        raise refusal or Refusal(f"no sheet is named `{options.sheet}`")
    if len(tables) > 1:
        raise Refusal(f"several sheets hold messages ({', '.join(tables)}). Choose one with --sheet")
    return tables.popitem()[1]


def _rows(sheet: Any) -> Rows:
    # Some exporters state a size that is too small, which would hide rows.
    sheet.reset_dimensions()
    width = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        # A workbook does not store the empty cells at the end of a row.
        width = max(width, len(values))
        yield number, [unescape(cell_text(value)) for value in values] + [""] * (width - len(values))
