"""Intercom conversations with their parts."""

from collections.abc import Iterator
from typing import Any

from replykit.conversations.schema import Record
from replykit.readers import report
from replykit.readers.cells import Id, Keyword
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.roles import CUSTOMER

# A reply may be sent along with a change of state. Any other type may hold text that the customer never saw.
_REPLIES = ("comment", "open", "close", "assignment", "assign_and_reopen", "assign_and_unsnooze")
_AUTOMATIC = ("automated", "campaigns_initiated", "operator_initiated")


class _Author(Record):
    type: Keyword | None = None
    id: Id | None = None
    name: str | None = None
    email: str | None = None
    from_ai_agent: bool | None = None


class _Source(Record):
    id: Id | None = None
    body: str | None = None
    author: _Author | None = None
    redacted: bool | None = None
    delivered_as: Keyword | None = None
    created_at: str | None = None


class _Part(_Source):
    part_type: Keyword


class _Parts(Record):
    conversation_parts: list[_Part]


class _Conversation(Record):
    id: Id
    created_at: str | None = None
    source: _Source | None = None
    conversation_message: _Source | None = None  # `source` before version 2.0 of the API
    conversation_parts: _Parts | None = None


def recognises(record: dict[str, Any]) -> bool:
    is_listed = record.get("type") == "conversation" and isinstance(record.get("source"), dict)
    return is_listed or "conversation_parts" in record


def read(record: dict[str, Any], line: int, reading: Reading) -> Iterator[Message]:
    chat = _Conversation.model_validate(record)
    if chat.conversation_parts is None:
        reading.report.dropped_conversations[report.NOT_EXPORTED] += 1
        return
    opening = chat.source or chat.conversation_message
    for part in filter(None, [opening, *chat.conversation_parts.conversation_parts]):
        author = part.author or _Author()
        dropped = _drop_reason(part, author)
        role, dropped = ("", dropped) if dropped else reading.roles.read(author.type or "")
        details = author.model_dump(include={"name", "email"}, exclude_none=True)
        yield Message(
            line,
            chat=chat.id,
            role=role,
            text=part.body or "",
            dropped=dropped,
            time=(chat.created_at if part is opening else part.created_at) or "",
            # The opening is numbered in a series of its own, which says nothing of its place.
            id="opening" if part is opening else part.id or "",
            sender=author.id or "",
            profile={key: value for key, value in details.items() if value and role == CUSTOMER},
            html=True,
        )


def _drop_reason(part: _Source, author: _Author) -> str:
    if isinstance(part, _Part) and part.part_type not in _REPLIES:
        return report.PRIVATE if "note" in part.part_type else report.EVENT
    if part.redacted:
        return report.DELETED
    # Operator, Intercom's bot, may be typed as an admin; its address gives it away.
    email = author.email or ""
    is_operator = email.startswith("operator+") and email.endswith("@intercom.io")
    is_automatic = part.delivered_as in _AUTOMATIC and author.type not in ("user", "lead", "contact")
    if is_operator or is_automatic or author.from_ai_agent or author.type == "team":
        return report.BOT
    return "" if part.body else report.EVENT
