"""The sizes of a network."""

from dataclasses import dataclass

from replykit.bounds import bounded


@dataclass(frozen=True)
class ModelSettings:
    embedding: int = bounded(128, ge=1)
    role_embedding: int = bounded(16, ge=1)
    hidden: int = bounded(128, ge=2)
    dropout: float = bounded(0.3, ge=0, lt=1)
    word_dropout: float = bounded(0.05, ge=0, lt=1)
