"""The tokens and roles that have an embedding."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from replykit.features.batch import FIRST_BLANK, UNKNOWN, Sizes
from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import CustomerTally, Lexicon
from replykit.privacy.placeholders import BLANKS, blank
from replykit.text.tokens import tokenize

_SPECIAL = ("<end>", "<unk>", *BLANKS)
OTHER_ROLE = 0
PROFILE_ROLE = 1
_MAX_ROLES = 30


@dataclass(frozen=True)
class Vocabulary:
    """The first `writable` tokens may be written in any chat, and the others only in one that holds them."""

    tokens: tuple[str, ...]
    writable: int
    roles: tuple[str, ...]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens)}

    @cached_property
    def _roles(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.roles, PROFILE_ROLE + 1)}

    @cached_property
    def _by_letter(self) -> dict[str, list[tuple[int, str]]]:
        found: dict[str, list[tuple[int, str]]] = {}
        for number, token in enumerate(self.tokens[: self.writable]):
            found.setdefault(token[:1], []).append((number, token))
        return found

    @property
    def sizes(self) -> Sizes:
        blanks = list(takewhile(BLANKS.__contains__, self.tokens[FIRST_BLANK:]))
        return Sizes(len(self.tokens), self.writable, PROFILE_ROLE + 1 + len(self.roles), len(blanks))

    def role(self, name: str) -> int:
        return self._roles.get(name, OTHER_ROLE)

    def reading(self, token: str) -> int:
        """The embedding's row for a token. All the placeholders of one kind share their blank's."""
        return self._ids.get(blank(token), UNKNOWN)

    def writing(self, token: str) -> int | None:
        number = self._ids.get(token)
        return number if number is not None and number < self.writable else None

    def beginning(self, start: str) -> list[int]:
        """The writable tokens that begin so."""
        return [number for number, token in self._by_letter.get(start[0], ()) if token.startswith(start)]

    @classmethod
    def fit(cls, chats: Iterable[Chat], role: str, lexicon: Lexicon, min_customers: int, size: int) -> Vocabulary:
        tally: CustomerTally[str] = CustomerTally(min_customers)
        read: Counter[str] = Counter()
        written: Counter[str] = Counter()
        roles: Counter[str] = Counter()
        for chat in chats:
            fields = [field_text(*field) for profile in chat.profiles.values() for field in profile.items()]
            tokens = _distinct_tokens([*fields, *(turn.text for turn in chat.turns)])
            tally.add(tokens, chat.customer)
            read.update(tokens)
            written.update(_distinct_tokens(turn.text for turn in chat.turns if turn.role == role))
            roles.update(turn.role for turn in chat.turns)
        common = sorted(tally.common - set(_SPECIAL), key=lambda token: (-read[token], token))[:size]
        writable = dict.fromkeys(token for token in common if written[token] and lexicon.allows(token))
        return cls(
            tokens=(*_SPECIAL, *writable, *(token for token in common if token not in writable)),
            writable=len(_SPECIAL) + len(writable),
            roles=tuple(name for name, _ in roles.most_common(_MAX_ROLES)),
        )


def field_text(key: str, value: str) -> str:
    return f"{key} {value}"


def _distinct_tokens(texts: Iterable[str]) -> set[str]:
    return {token for text in texts for token in tokenize(blank(text))}
