"""The words and wordings that only one customer's chats hold, by which to find what was made from them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import units
from replykit.privacy.placeholders import BLANKS, blank
from replykit.text.tokens import tokenize
from replykit.text.words import words


@dataclass(frozen=True)
class Traces:
    words: frozenset[str]  # tokens, the lexicon's units and public values
    pairs: frozenset[tuple[str, str]]  # of tokens
    turns: frozenset[tuple[str, ...]]

    @classmethod
    def find(cls, theirs: Iterable[Chat], others: Iterable[Chat]) -> Traces:
        single: set[str] = set()
        pairs: set[tuple[str, str]] = set()
        turns: set[tuple[str, ...]] = set()
        for chats, change in ((theirs, set.update), (others, set.difference_update)):
            for chat in chats:
                change(single, chat.public)
                for text in _texts(chat):
                    change(single, _words(text))
                    change(pairs, pairwise(["", *tokenize(text)]))
                    change(turns, [tuple(words(text))])
            if not turns:
                break
        return cls(frozenset(single.difference(BLANKS)), frozenset(pairs), frozenset(turns))

    def show_in(self, text: str) -> bool:
        return tuple(words(text)) in self.turns or not self.words.isdisjoint(_words(text))


def _words(text: str) -> set[str]:
    return {*tokenize(text), *units(text)}


def _texts(chat: Chat) -> Iterator[str]:
    fields = (text for profile in chat.profiles.values() for field in profile.items() for text in field)
    return map(blank, (*fields, *(turn.text for turn in chat.turns), chat.issue or ""))
