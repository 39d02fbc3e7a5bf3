"""The options of every command that reads exports."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from replykit.readers.options import ReadOptions


def add_read_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading exports")
    add = group.add_argument
    add("--format", metavar="NAME", help="csv, json, jsonl, xlsx or parquet (default: by the file's name)")
    add("--encoding", metavar="NAME", default="utf-8", help="of text with no byte-order mark (utf-8)")
    add("--date-order", metavar="ORDER", help="day-first or month-first, for dates such as 02/03/2026")
    add("--sheet", metavar="NAME", help="the sheet of a workbook to read")
    add("--literal-quotes", action="store_true", help="quotes in a CSV or TSV file are plain text")
    for flag, metavar, meaning in (
        ("--column", "FIELD=NAME", "the column for conversation, role, text, time, customer, private, ..."),
        ("--role", "NAME=ROLE", "read a role as agent, customer, another name, or drop; * is any unknown"),
        ("--profile", "NAME", "a column to add to the profile"),
        ("--ignore-column", "NAME", "a column to leave unread"),
    ):
        add(flag, metavar=metavar, help=meaning, action="append", default=[])


def read_options(args: argparse.Namespace) -> ReadOptions:
    from replykit.readers.options import ReadOptions

    return ReadOptions(
        format=args.format,
        encoding=args.encoding,
        columns=tuple((field.lower(), name) for field, name in _pairs("--column", args.column)),
        roles=_pairs("--role", args.role),
        profile=tuple(args.profile),
        ignore=tuple(args.ignore_column),
        date_order=args.date_order,
        sheet=args.sheet,
        literal_quotes=args.literal_quotes,
    )


def _pairs(flag: str, values: list[str]) -> tuple[tuple[str, str], ...]:
    from replykit.errors import ReplykitError

    pairs = []
    for value in values:
        left, _, right = map(str.strip, value.partition("="))
        if not left or not right:
            raise ReplykitError(f"{flag} {value}: give two names with = between them.")
        pairs.append((left, right))
    return tuple(pairs)
