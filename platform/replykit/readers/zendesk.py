"""Zendesk tickets with their comments."""

from collections.abc import Iterator
from typing import Any

from replykit.conversations.schema import Record
from replykit.readers import report
from replykit.readers.cells import Id, Keyword
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.refusal import Refusal
from replykit.readers.roles import AGENT, CUSTOMER

_SYSTEM_USER = "-1"
_CHANNELS = {"rule": report.BOT, "chat_transcript": report.TRANSCRIPT}


class _User(Record):
    id: Id | None = None
    role: Keyword | None = None
    name: str | None = None
    email: str | None = None
    phone: str | None = None


class _Via(Record):
    channel: Keyword | None = None


class _Comment(Record):
    public: bool
    author_id: Id
    id: Id | None = None
    type: Keyword | None = None
    body: str | None = None
    html_body: str | None = None
    plain_body: str | None = None
    created_at: str | None = None
    via: _Via | None = None


class _Ticket(Record):
    id: Id | None = None
    status: Keyword | None = None
    comments: list[_Comment] | None = None
    requester_id: Id | None = None
    requester: _User | None = None
    submitter: _User | None = None
    assignee: _User | None = None
    collaborator: list[_User | None] | None = None
    users: list[_User] | None = None
    collaborator_ids: list[Id] | None = None
    email_cc_ids: list[Id] | None = None


def recognises(record: dict[str, Any]) -> bool:
    if "messages" in record:
        return False
    has_requester = "requester_id" in record or "requester" in record
    if "comments" in record:
        return isinstance(record["comments"], list)
    return has_requester and "description" in record and "subject" in record


def read(record: dict[str, Any], line: int, reading: Reading) -> Iterator[Message]:
    ticket = _Ticket.model_validate(record)
    if not ticket.comments:
        reading.report.dropped_conversations[report.NOT_EXPORTED] += 1
        return
    named = [ticket.requester, ticket.submitter, ticket.assignee]
    users = {user.id: user for user in [*named, *(ticket.collaborator or []), *(ticket.users or [])] if user}
    requester = ticket.requester_id or (ticket.requester and ticket.requester.id) or ""
    profile = users.get(requester, _User()).model_dump(include={"name", "email", "phone"}, exclude_none=True)
    for comment in ticket.comments:
        dropped = report.DELETED if ticket.status == "deleted" else _drop_reason(comment)
        yield Message(
            line,
            chat=ticket.id or f"{reading.stem}-{ticket.comments[0].id or line}",
            role="" if dropped else _role(comment.author_id, ticket, users, requester),
            text=comment.html_body or comment.plain_body or comment.body or "",
            dropped=dropped,
            time=comment.created_at or "",
            id=comment.id or "",
            customer=requester,
            sender=comment.author_id,
            html=bool(comment.html_body),
            chat_profile=profile,
        )


def _drop_reason(comment: _Comment) -> str:
    if not comment.public:
        return report.PRIVATE
    if comment.via and comment.via.channel in _CHANNELS:
        return _CHANNELS[comment.via.channel]
    return report.EVENT if comment.author_id == _SYSTEM_USER or comment.type == "voice_comment" else ""


def _role(author: str, ticket: _Ticket, users: dict[str | None, _User], requester: str) -> str:
    if author == requester:
        return CUSTOMER
    if role := users.get(author, _User()).role:
        return CUSTOMER if role == "end_user" else AGENT
    if not requester:
        raise Refusal("nothing shows who the customer is. Export `requester_id`, or the comments' `users`")
    is_copied = author in (ticket.collaborator_ids or []) or author in (ticket.email_cc_ids or [])
    return CUSTOMER if is_copied else AGENT
