"""JSON and JSON Lines, as a stream of numbered records."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import ijson
from pydantic_core import from_json

from replykit.conversations.schema import Conversation
from replykit.readers.layout import Reading
from replykit.readers.limits import MAX_DEPTH, check_length
from replykit.readers.message import Message
from replykit.readers.records import read_records
from replykit.readers.refusal import Refusal
from replykit.readers.stream import read_lines, read_pieces

# The keys under which an API's page, or ABCD, lists its chats.
_LISTS = ("conversations", "chats", "tickets", "results", "data", "train", "dev", "test")
_PIECE = 65_536
_TOO_DEEP = f"the JSON is nested over the limit of {MAX_DEPTH} levels"
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}

Records = Iterator[tuple[int, Any]]


def read_json(path: Path, reading: Reading) -> Iterator[Message | Conversation]:
    """One value or several: Zendesk calls its JSON Lines `.json`."""
    return read_records(_streamed(path, reading.options.encoding), reading)


def read_jsonl(path: Path, reading: Reading) -> Iterator[Message | Conversation]:
    pieces = read_pieces(path, reading.options.encoding, _PIECE)
    first = next((piece.strip() for _, piece in pieces if piece.strip()), "")
    if first == "{" or first.startswith("["):
        return read_json(path, reading)
    return read_records(_by_line(path, reading.options.encoding), reading)


def _by_line(path: Path, encoding: str) -> Records:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        # Files that were joined end to end have byte-order marks inside.
        if not (line := line.removeprefix("\ufeff").strip()):
            continue
        try:
            record = from_json(line)
        except ValueError as error:
            cause = f"not valid JSON: {error}".replace(" at line 1 column", " at column")
            raise Refusal(_TOO_DEEP if "recursion" in cause else cause, number) from None
        is_page = isinstance(record, dict) and "id" not in record and "turns" not in record
        lists = [record[key] for key in _LISTS if isinstance(record.get(key), list)] if is_page else []
        for items in lists or [[record]]:
            for item in items:
                yield number, item


def _streamed(path: Path, encoding: str) -> Records:
    """Each item of a list of chats, and each other outermost value. Only one is in memory at a time."""
    builder = ijson.ObjectBuilder()
    depth = 0
    level = 0  # the depth at which records lie
    is_page = False
    key = None
    start = (1, 0)
    for line, offset, event, value in _events(path, encoding):
        before, depth = depth, depth + _STEPS.get(event, 0)
        if depth > MAX_DEPTH:
            raise Refusal(_TOO_DEEP, line)
        if event == "map_key" and depth == 1:
            key = value
        if event == "start_array" and level == 0 and (before == 0 or (before == 1 and key in _LISTS)):
            level, is_page = depth, True
        elif depth < level:
            level, is_page = 0, depth > 0
        elif is_page and level == 0:
            is_page = depth > 0
        else:
            if before == level:
                builder, start = ijson.ObjectBuilder(), (line, offset)
            check_length(offset - start[1], "record", start[0])
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            if depth == level:
                yield start[0], builder.value


def _events(path: Path, encoding: str) -> Iterator[tuple[int, int, str, Any]]:
    """The parser's events, each with its line and the characters read so far."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    line = offset = last_event = 0
    # The parser's own message quotes the text, so it is not passed on.
    cause = "not valid JSON. Look for a comment, a stray comma or a missing quote"
    try:
        for line, piece in read_pieces(path, encoding, _PIECE):
            parser.send(piece.encode())
            offset += len(piece)
            last_event = offset if events else last_event
            check_length(offset - last_event, "value", line)
            for event, value in events:
                yield line, offset, event, value
            events.clear()
        cause = "the JSON ends early: the file is cut short"
        if last_event:
            parser.close()
    except ijson.JSONError, ValueError, ArithmeticError:
        raise Refusal(cause, line) from None
    finally:
        with suppress(ijson.JSONError):
            parser.close()
