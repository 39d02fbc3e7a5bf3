"""Chatwoot's messages: a page of the API, a conversation that lists them, or each on its own."""

from collections.abc import Iterator
from typing import Any

from replykit.conversations.schema import Record
from replykit.readers import report
from replykit.readers.cells import Id, Keyword, cell_text
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.refusal import Refusal
from replykit.readers.roles import AGENT, CUSTOMER

# The API gives the number, and webhooks the name.
_TYPES = {
    name: verdict
    for names, verdict in {
        ("0", "incoming"): (CUSTOMER, ""),
        ("1", "outgoing"): (AGENT, ""),
        ("2", "activity"): ("", report.EVENT),
        ("3", "template"): ("", report.BOT),
    }.items()
    for name in names
}


class _Sender(Record):
    id: Id | None = None
    type: Keyword | None = None
    name: str | None = None
    email: str | None = None
    phone_number: str | None = None


class _Message(Record):
    message_type: Keyword
    private: bool
    id: Id | None = None
    conversation_id: Id | None = None
    conversation: dict[str, Any] | None = None
    content: str | None = None
    created_at: str | None = None
    status: Keyword | None = None
    content_attributes: dict[str, Any] | None = None
    additional_attributes: dict[str, Any] | None = None
    sender_type: Keyword | None = None
    sender_id: Id | None = None
    sender: _Sender | None = None


class _Page(Record):
    id: Id | None = None
    payload: list[_Message] = []  # noqa: RUF012 - pydantic copies it
    messages: list[_Message] = []  # noqa: RUF012


def recognises(record: dict[str, Any]) -> bool:
    items = record.get("payload", record.get("messages"))
    if not isinstance(items, list):
        return _is_message(record)
    return any(map(_is_message, items)) or (not items and "payload" in record)


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict) or "content" not in item or "role" in item:
        return False
    return cell_text(item.get("message_type")) in _TYPES and ("private" in item or "inbox_id" in item)


def read(record: dict[str, Any], line: int, reading: Reading) -> Iterator[Message]:
    page = _Page.model_validate({"messages": [record]} if _is_message(record) else record)
    for message in page.payload + page.messages:
        if message.message_type not in _TYPES:
            raise Refusal("`message_type` is not one of Chatwoot's four")
        role, dropped = _TYPES[message.message_type]
        sender = message.sender or _Sender()
        details = {"name": sender.name, "email": sender.email, "phone": sender.phone_number}
        yield Message(
            line,
            chat=page.id or message.conversation_id or cell_text((message.conversation or {}).get("id")),
            role=role,
            text=message.content or "",
            dropped=dropped or _drop_reason(message, sender),
            time=message.created_at or "",
            id=message.id or "",
            sender=sender.id or message.sender_id or "",
            profile={key: value for key, value in details.items() if value and role == CUSTOMER},
        )


def _drop_reason(message: _Message, sender: _Sender) -> str:
    attributes = (message.content_attributes or {}) | (message.additional_attributes or {})
    if message.private:
        return report.PRIVATE
    if attributes.get("deleted"):
        return report.DELETED
    is_bot = (sender.type or message.sender_type) in ("agent_bot", "captain_assistant")
    if is_bot or attributes.get("automation_rule_id") or attributes.get("campaign_id"):
        return report.BOT
    return report.UNSENT if message.status == "failed" else ""
