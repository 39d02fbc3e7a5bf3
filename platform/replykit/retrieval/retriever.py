"""The retriever seam: lookups in, similar conversations out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from replykit.privacy.chat import Chat, Context


@dataclass(frozen=True)
class Lookup:
    """A history to match. The chat with this id or fingerprint, and its duplicates, are never returned."""

    context: Context
    chat_id: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True)
class Match:
    chat: Chat
    position: int  # of the reply that followed the similar history
    score: float  # from 0 to 1


class Retriever(Protocol):
    def search(self, lookups: Sequence[Lookup], k: int) -> list[list[Match]]:
        """For each lookup, the best match in each of up to `k` distinct conversations, best first."""
        ...
