"""The Action-Based Conversations Dataset as published."""

from collections.abc import Iterator
from typing import Any

from replykit.conversations.schema import Conversation, Record, Turn
from replykit.readers.cells import Id, Keyword
from replykit.readers.layout import Reading
from replykit.readers.limits import check_messages


class _Chat(Record):
    # `scenario` is left out: it is the customer's script, which the agent never saw.
    convo_id: Id
    original: list[tuple[Keyword, str]]


def recognises(record: dict[str, Any]) -> bool:
    return "convo_id" in record and "original" in record


def read(record: dict[str, Any], line: int, reading: Reading) -> Iterator[Conversation]:
    chat = _Chat.model_validate(record)
    check_messages(len(chat.original), line)
    # An action is the agent's own, and what the next reply reports on.
    turns = [Turn(role="system" if who == "action" else who, text=text) for who, text in chat.original]
    yield Conversation(id=chat.convo_id, turns=turns)
