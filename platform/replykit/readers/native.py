"""replykit's own format, whose roles, text and order are kept as they are."""

from collections.abc import Iterator
from typing import Any

from replykit.conversations.schema import Conversation
from replykit.readers.cells import cell_text
from replykit.readers.layout import Reading
from replykit.readers.limits import check_messages
from replykit.readers.marks import drop_reason

# Other keys are ignored, but a script that reshapes an export may well carry these over.
_MARKS = {
    prefix + name: "private" if name == "internal" else name
    for name in ("public", "private", "internal", "deleted")
    for prefix in ("", "is_")
}


def recognises(record: dict[str, Any]) -> bool:
    return "turns" in record


def read(record: dict[str, Any], line: int, reading: Reading) -> Iterator[Conversation]:
    if isinstance(turns := record["turns"], list):
        check_messages(len(turns), line)
        record["turns"] = [turn for turn in turns if not _is_dropped(turn, reading)]
    yield Conversation.model_validate(record)


def _is_dropped(turn: Any, reading: Reading) -> bool:
    if not isinstance(turn, dict) or _MARKS.keys().isdisjoint(turn):
        return False
    marks = [(field, key, cell_text(turn[key])) for key, field in _MARKS.items() if turn.get(key) is not None]
    if reason := drop_reason(marks, from_customer=False):
        reading.report.dropped_messages[reason] += 1
    return bool(reason)
