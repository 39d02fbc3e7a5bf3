"""What an import kept and dropped, and why."""

from collections import Counter
from dataclasses import dataclass, field

from replykit.conversations.schema import Conversation

PRIVATE = "private note"
BOT = "from a bot"
DELETED = "deleted"
EVENT = "system message or event"
EMPTY = "no text"
REPEATED = "exported twice"
UNSENT = "not delivered"
TRANSCRIPT = "whole chat in one comment"
UNWANTED = "role dropped by --role"

NOTHING_LEFT = "no message left"
NOT_EXPORTED = "exported without its messages"


@dataclass
class Report:
    """One report may be passed to several sources, and adds them up."""

    conversations: int = 0
    turns: Counter[str] = field(default_factory=Counter)  # by role
    dropped_messages: Counter[str] = field(default_factory=Counter)  # by reason
    dropped_conversations: Counter[str] = field(default_factory=Counter)
    profile_columns: set[str] = field(default_factory=set)
    unread_columns: set[str] = field(default_factory=set)

    def keep(self, conversation: Conversation) -> None:
        self.conversations += 1
        self.turns.update([turn.role for turn in conversation.turns])

    def __str__(self) -> str:
        lines = [f"Kept {_count(self.conversations, 'conversation')} with {_tally(self.turns, 'turn')}."]
        if self.dropped_messages:
            lines.append(f"Dropped {_tally(self.dropped_messages, 'message')}.")
        if self.dropped_conversations:
            lines.append(f"Dropped {_tally(self.dropped_conversations, 'conversation')}.")
        if self.profile_columns:
            lines.append(f"Profile columns: {', '.join(sorted(self.profile_columns))}.")
        if self.unread_columns:
            lines.append(f"Columns not read (--profile adds one): {', '.join(sorted(self.unread_columns))}.")
        return "\n".join(lines)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _tally(counts: Counter[str], noun: str) -> str:
    parts = ", ".join(f"{name}: {number:,}" for name, number in sorted(counts.items()))
    return _count(counts.total(), noun) + (f" ({parts})" if parts else "")
