"""What the agent has typed so far."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from replykit.text.tokens import fold
from replykit.text.words import LETTER

_BEGUN = re.compile(rf"(?:{LETTER}(?:['’-]|{LETTER}){{0,63}})?\Z")
_LONGEST = 64


@dataclass(frozen=True)
class Typed:
    head: str = ""  # the whole words, redacted, with the space after them
    begun: str = ""  # a word that may be unfinished
    values: frozenset[str] = field(default_factory=frozenset)  # the placeholders whose values begin so

    def __bool__(self) -> bool:
        return bool(self.head or self.begun)

    @property
    def folded(self) -> str:
        return fold(self.head + self.begun)

    @classmethod
    def of(cls, prefix: str, redacted_head: str, values: Mapping[str, str]) -> Typed:
        head, begun = split_typed(prefix)
        fitting = frozenset(name for name, value in values.items() if begun and fold(value).startswith(fold(begun)))
        return cls(redacted_head + " " * (bool(redacted_head) and head[-1].isspace()), begun, fitting)


def split_typed(prefix: str) -> tuple[str, str]:
    found = _BEGUN.search(prefix, max(len(prefix) - _LONGEST, 0))
    return (prefix[: found.start()], found[0]) if found else (prefix, "")


def continuing(prefix: str, text: str) -> str:
    """The text as the agent has begun to type it, or nothing if it begins otherwise or adds nothing."""
    tidy = " ".join(prefix.split())
    if not tidy:
        return prefix + text if text else ""
    tidy += " " * prefix[-1].isspace()
    return prefix + text[len(tidy) :] if len(text) > len(tidy) and fold(text[: len(tidy)]) == fold(tidy) else ""
