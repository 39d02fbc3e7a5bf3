"""How much of a chat, and of its similar conversations, a model reads."""

from dataclasses import dataclass

from replykit.bounds import bounded


@dataclass(frozen=True)
class FeatureSettings:
    turns: int = bounded(10, ge=1)
    turn_words: int = bounded(40, ge=2)
    profile_fields: int = bounded(24, ge=0)
    field_words: int = bounded(96, ge=2)
    reply_words: int = bounded(64, ge=2)
    vocabulary: int = bounded(20_000, ge=1)


@dataclass(frozen=True)
class MemorySettings:
    top_k: int = bounded(3, ge=1, le=50)
    turns_before: int = bounded(1, ge=0)
    turns_after: int = bounded(0, ge=0)
