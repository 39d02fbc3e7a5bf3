"""One file's messages, put together as conversations."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

from replykit.conversations.schema import Conversation
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.ordering import Timed, direction, in_order, with_times
from replykit.readers.refusal import Refusal
from replykit.readers.report import EMPTY, NOTHING_LEFT, REPEATED, Report
from replykit.readers.roles import CUSTOMER
from replykit.readers.spool import Spool
from replykit.readers.text import plain_text
from replykit.readers.times import Calendar

_SAMPLE = 100  # chats from which the way that a file runs is judged
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d+")


def assemble(items: Iterable[Message | Conversation], reading: Reading) -> Iterator[Conversation]:
    """Conversations pass straight through. Messages wait for the file's end, as any chat may go on."""
    calendar = Calendar(reading.options.date_order)
    with closing(Spool()) as spool:
        for item in items:
            if isinstance(item, Message):
                calendar.notice(item.time, item.line)
                spool.add(item)
            else:
                yield item
        reading.check()
        chats = (with_times(messages, calendar) for messages in spool.chats())
        sample = list(islice(chats, _SAMPLE))
        is_guess = reading.ids_may_be_messages and "conversation" not in dict(reading.options.columns)
        if is_guess and len(sample) > 1 and all(len(chat) == 1 for chat in sample):
            raise Refusal("`id` differs on every row. Name the chats' column with --column conversation=NAME")
        file_direction = sum(map(direction, sample))
        for chat in chain(sample, chats):
            if conversation := _conversation(in_order(chat, file_direction), reading.report):
                yield conversation


def _conversation(chat: Timed, report: Report) -> Conversation | None:
    first = chat[0][0]
    turns: list[dict[str, Any]] = []
    known = dict(first.chat_profile or {})
    shown: dict[str, str] = {}
    seen = set()
    # An overlapping export may hold a message both before and after it was deleted or made private.
    withdrawn = {(each.id, time): each.dropped for each, time in chat if each.dropped and each.id}
    for message, time in chat:
        if message.profile:
            known.update(message.profile)
        dropped = message.dropped or (withdrawn and time and withdrawn.get((message.id, time)))
        text = "" if dropped else plain_text(message.text, message.html)
        if not text or (message.id and (message.id, message.role, text) in seen):
            report.dropped_messages[dropped or (REPEATED if text else EMPTY)] += 1
            continue
        if message.id:
            seen.add((message.id, message.role, text))
        turn: dict[str, Any] = {"role": message.role, "text": text, "time": time}
        if known != shown:
            turn["profile"] = shown = dict(known)
        turns.append(turn)
    if not turns:
        report.dropped_conversations[NOTHING_LEFT] += 1
        return None
    messages = [message for message, _ in chat]
    return Conversation.model_validate(
        {
            "id": _whole(first.chat, first.line),
            "customer_id": _customer(messages),
            "issue": next((message.issue for message in messages if message.issue), None),
            "profile": turns[0].pop("profile", None),
            "turns": turns,
        }
    )


def _customer(messages: list[Message]) -> str | None:
    own = [message for message in messages if message.role == CUSTOMER]
    named = [each for each in own if each.customer] or [each for each in messages if each.customer]
    if not named:
        return next((_whole(message.sender, message.line) for message in own if message.sender), None)
    for message in named:
        if message.customer != named[0].customer:
            cause = f"this chat has another customer id on line {named[0].line}. Do two chats share an id?"
            raise Refusal(cause, message.line)
    return _whole(named[0].customer, named[0].line)


def _whole(id: str, line: int) -> str:
    """Rounded ids would merge different chats, or different customers."""
    if _ROUNDED.fullmatch(id):
        raise Refusal(f"a spreadsheet has rounded the id to {id}. Export again, with ids as text", line)
    return id
