"""The reader for each kind of file."""

import sqlite3
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.readers.assembly import assemble
from replykit.readers.layout import Reading
from replykit.readers.options import FORMATS, ReadOptions
from replykit.readers.refusal import Refusal
from replykit.readers.report import Report

SUFFIXES = {f".{name}": name for name in FORMATS} | {".tsv": "csv", ".txt": "csv", ".ndjson": "jsonl"}

# The module, its function, and what a place in the file is called. Imported on use, as some are heavy.
_READERS = {
    "csv": ("delimited", "read", "line"),
    "json": ("documents", "read_json", "line"),
    "jsonl": ("documents", "read_jsonl", "line"),
    "xlsx": ("workbook", "read", "row"),
    "parquet": ("parquet", "read", "row"),
}


def format_of(path: Path) -> str | None:
    return SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def read_file(path: Path, options: ReadOptions, report: Report) -> Iterator[Conversation]:
    kind = options.format or format_of(path)
    if kind is None:
        advice = f"Save it as one of {', '.join(FORMATS)}, or name its format with --format"
        raise ReplykitError(f"{path}: not a known kind of file. {advice}.")
    module, function, unit = _READERS[kind]
    read = getattr(import_module(f"replykit.readers.{module}"), function)
    reading = Reading(options, report, stem=Path(path.name.removesuffix(".gz")).stem)
    before = report.conversations + report.dropped_conversations.total()
    try:
        for conversation in assemble(read(path, reading), reading):
            report.keep(conversation)
            yield conversation
        if report.conversations + report.dropped_conversations.total() == before:
            raise Refusal("the file holds no messages")
    except Refusal as refusal:
        place = f"{path}, {unit} {refusal.line}" if refusal.line else path
        raise ReplykitError(f"{place}: {refusal}{'' if str(refusal).endswith('?') else '.'}") from None
    except OSError as error:
        raise ReplykitError(f"{path}: {error.strerror or error}.") from None
    except sqlite3.OperationalError as error:
        raise ReplykitError(f"{path}: cannot sort it in the temporary folder (TMPDIR): {error}.") from None
