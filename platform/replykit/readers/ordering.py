"""A chat's messages, put in the order in which they were written."""

from datetime import datetime
from operator import gt, lt

from replykit.readers.message import Message
from replykit.readers.refusal import Refusal
from replykit.readers.times import Calendar

Timed = list[tuple[Message, datetime | None]]


def with_times(messages: list[Message], calendar: Calendar) -> Timed:
    return [(each, calendar.read(each.time, each.line) if each.time else None) for each in messages]


def direction(chat: Timed) -> int:
    """Above zero where the times mostly rise, below where they mostly fall."""
    times = [time for _, time in chat if time]
    return sum(map(lt, times, times[1:], strict=False)) - sum(map(gt, times, times[1:], strict=False))


def in_order(chat: Timed, file_direction: int) -> Timed:
    if all(message.order for message, _ in chat):
        return sorted(chat, key=lambda entry: _number(entry[0]))
    # Messages of the same minute are the wrong way round too in a file that runs newest first.
    if (direction(chat) or file_direction) < 0:
        chat = chat[::-1]
    times = [time for _, time in chat if time]
    if not times or all(map(lt, times, times[1:], strict=False)):
        return chat
    latest = times[0]
    is_numbered = all(len(message.id) < 30 and message.id.isdecimal() for message, _ in chat)
    keys = []
    for message, time in chat:
        latest = time or latest  # a message with no time stays behind its neighbour
        keys.append((latest, int(message.id) if is_numbered else 0))
    return [chat[index] for index in sorted(range(len(chat)), key=keys.__getitem__)]


def _number(message: Message) -> float:
    try:
        return float(message.order)
    except ValueError:
        cause = "the turn's position is not a number. Leave its column out with --ignore-column"
        raise Refusal(cause, message.line) from None
