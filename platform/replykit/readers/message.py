"""The one shape that every export is read into, before its chats are put together."""

from collections.abc import Mapping
from typing import NamedTuple


class Message(NamedTuple):
    """Strings and numbers only, so that the spool can marshal it. An empty string is a missing value."""

    line: int
    chat: str
    role: str
    text: str
    dropped: str = ""  # the reason; a dropped message still tells of the customer and the profile
    time: str = ""
    id: str = ""
    order: str = ""
    customer: str = ""
    sender: str = ""
    issue: str = ""
    profile: Mapping[str, str] | None = None
    html: bool = False  # the text is known to be HTML
    chat_profile: Mapping[str, str] | None = None  # known from the start, whichever message is first
    record: int = 0  # sets apart chats that came whole, even if they share an id
