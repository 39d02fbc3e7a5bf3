"""The JD Dialogue Corpus as published: tabs, no quoting, and often no header."""

from collections.abc import Iterable, Iterator

from replykit.readers.message import Message
from replykit.readers.names import name_key
from replykit.readers.refusal import Refusal
from replykit.readers.roles import AGENT, CUSTOMER

# session_id, user_id, waiter_send, is_transfer, is_repeat, sku (not in every release), content
_ROLES = {"0": CUSTOMER, "1": AGENT}


def recognises(row: list[str]) -> bool:
    return len(row) >= 6 and (_is_header(row) or row[1].startswith("USERID_"))


def _is_header(row: list[str]) -> bool:
    return len(row) > 2 and name_key(row[2]) == "waitersend"


def messages(rows: Iterable[tuple[int, list[str]]], separator: str) -> Iterator[Message]:
    width = 0
    for line, row in rows:
        width = width or min(len(row), 7)
        if not "".join(row).strip() or _is_header(row):
            continue
        role = _ROLES.get(row[2].strip().removesuffix(".0")) if len(row) >= width else None
        if role is None:
            raise Refusal(f"not a JDDC row of {width} cells with 0 or 1 in the third", line)
        text = separator.join(filter(None, row[width - 1 :]))
        yield Message(line, row[0].strip(), role, text, customer=row[1].strip())
