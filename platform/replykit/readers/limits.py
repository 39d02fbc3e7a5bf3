"""The sizes past which a file is refused, so that memory stays bounded."""

from replykit.readers.refusal import Refusal

MAX_CHARACTERS = 10_000_000  # in a line, a cell, a JSON record or a chat
MAX_MESSAGES = 10_000  # in a chat
MAX_DEPTH = 200  # of JSON; pydantic's parser stops at the same depth
HEADER_ROWS = 50  # searched for a table's column names


def check_length(characters: int, what: str, line: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Refusal(f"this {what} is over the limit of {MAX_CHARACTERS:,} characters", line)


def check_messages(count: int, line: int) -> None:
    if count > MAX_MESSAGES:
        raise Refusal(f"this chat is over the limit of {MAX_MESSAGES:,} messages", line)
