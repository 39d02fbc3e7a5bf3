"""Messages as JSON objects: in a chat's `messages` list, or each a record of its own."""

from collections.abc import Iterator
from typing import Any

from replykit.readers.cells import cell_text
from replykit.readers.columns import REQUIRED, NoColumn, chat_fields, names_chat
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.refusal import Refusal
from replykit.readers.report import NOT_EXPORTED


def recognises(record: dict[str, Any]) -> bool:
    return any(key.lower() == "messages" for key in record)


def read(record: dict[str, Any], line: int, reading: Reading, count: int) -> Iterator[Message]:
    key = next(key for key in record if key.lower() == "messages")
    items = record.pop(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Refusal("`messages` is not a list of objects")
    if not items:
        reading.report.dropped_conversations[NOT_EXPORTED] += 1
    cells = _cells(record)
    values = [value.strip() for value in cells.values()]
    fields, profile_fields = chat_fields(tuple(cells), reading.options)
    about = {field: values[index] for field, index in fields.items()}
    profile = {name: values[index] for name, index in profile_fields.items() if values[index]}
    reading.note_columns(cells)
    for item in items:
        if "tool_calls" in item:
            item.setdefault("content", None)
        # An export that lists its messages alone is a table, and its rows name their own chats.
        if "conversation" not in about and names_chat(tuple(item), reading.options):
            yield read_row(item, line, reading)
            continue
        message = _message(item, line, reading, ("role", "text"))
        yield message._replace(
            chat=about.get("conversation") or f"{reading.stem}-{count}",
            customer=about.get("customer") or about.get("sender") or message.customer,
            issue=about.get("issue") or message.issue,
            chat_profile=profile,
            record=count,
        )


def read_row(record: dict[str, Any], line: int, reading: Reading) -> Message:
    try:
        return _message(record, line, reading, REQUIRED)
    except NoColumn as refusal:
        raise Refusal(f"`turns` is missing, so this was read as one message: {refusal}") from None


def _message(item: dict[str, Any], line: int, reading: Reading, required: tuple[str, ...]) -> Message:
    cells = _cells(item)
    return reading.layout(tuple(cells), required).message(list(cells.values()), line)


def _cells(item: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """The object as a row: `{"author": {"type": ...}}` becomes the column `author.type`."""
    cells = {}
    for key, value in item.items():
        if isinstance(value, dict):
            cells.update(_cells(value, f"{prefix}{key}."))
        elif isinstance(value, list):
            cells[prefix + key] = "\n".join(filter(None, map(_part_text, value)))
        else:
            cells[prefix + key] = cell_text(value)
    return cells


def _part_text(part: Any) -> str:
    """Content may be a list of parts, of which images and tool calls have no text."""
    if not isinstance(part, dict):
        return cell_text(part)
    is_text = cell_text(part.get("type") or "text").endswith("text")
    return cell_text(part.get("text")) if is_text else ""
