"""CSV and TSV, with a row for each message."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from replykit.readers import jddc
from replykit.readers.columns import NoColumn, find_header
from replykit.readers.layout import Reading
from replykit.readers.limits import HEADER_ROWS, MAX_CHARACTERS
from replykit.readers.message import Message
from replykit.readers.refusal import Refusal
from replykit.readers.stream import read_lines

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 20_000


def read(path: Path, reading: Reading) -> Iterator[Message]:
    lines = read_lines(path, reading.options.encoding)
    head = list(islice(lines, HEADER_ROWS))
    # The separator is the one under which a line names the required columns.
    trials = [
        (number, next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(head, start=1)
        for separator in _SEPARATORS
    ]
    try:
        position, is_jddc = find_header(trials, reading.options), False
    except NoColumn:
        found = [index for index, (_, row) in enumerate(trials) if jddc.recognises(row)]
        if not found:
            raise
        position, is_jddc = found[0], True
    skipped, choice = divmod(position, len(_SEPARATORS))
    separator = _SEPARATORS[choice]
    is_published = is_jddc and separator == "\t" and not head[skipped].startswith('"')
    literal_quotes = reading.options.literal_quotes or is_published
    rows = _rows(chain(head[skipped:], lines), skipped, separator, literal_quotes)
    return jddc.messages(rows, separator) if is_jddc else reading.table(rows)


def _rows(lines: Iterator[str], skipped: int, separator: str, literal_quotes: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            cause = f"a quote is never closed, or a cell is over the limit of {MAX_CHARACTERS:,} characters"
        elif "end of data" in str(error):
            cause = "a quote is never closed: the file may be cut short"
        else:
            cause = "a quoted cell goes on after its closing quote"
        raise Refusal(f"{cause}. If quotes are plain text in this file, add --literal-quotes", line) from None
