"""Chats after redaction. Nothing past this point holds a value, or imports pydantic."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from replykit.privacy.placeholders import blank, placeholders_in, unambiguous
from replykit.text.words import words


class Utterance(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Context:
    """What is known when a reply is due."""

    turns: tuple[Utterance, ...]
    profile: dict[str, str] = field(default_factory=dict, hash=False)

    def texts(self) -> list[str]:
        return [*self.profile.values(), *(turn.text for turn in self.turns)]

    def placeholders(self) -> set[str]:
        return set(placeholders_in(" ".join(self.texts())))


@dataclass(frozen=True)
class Chat:
    id: str
    customer: str  # a digest, never the team's own id
    fingerprint: str  # equal for duplicates
    turns: tuple[Utterance, ...]
    profiles: dict[int, dict[str, str]]  # by the first turn that each was known at
    issue: str | None = None
    waits: tuple[int, ...] = ()  # the seconds before each turn, if the turns have times
    remembered: bool = False  # added to a memory after training, so no weights have seen it
    public: tuple[str, ...] = ()  # the team's own values that were left in its text, as `Lexicon.values` has them

    def context(self, position: int) -> Context:
        since = max((start for start in self.profiles if start <= position), default=None)
        return Context(self.turns[:position], {} if since is None else self.profiles[since])

    def reply_positions(self, role: str) -> Iterator[int]:
        return (at for at, turn in enumerate(self.turns) if turn.role == role and words(turn.text))

    def as_said(self, position: int) -> Utterance:
        """A turn whose new values are blanks, as nothing before it could have supplied them."""
        role, text = self.turns[position]
        return Utterance(role, blank(text, keep=self._known_before(position)))

    def as_lent(self, position: int) -> Utterance:
        """A turn for another chat to reuse. Only a value that was the one of its kind can be swapped for theirs."""
        role, text = self.turns[position]
        return Utterance(role, blank(text, keep=unambiguous(self._known_before(position)).values()))

    def _known_before(self, position: int) -> set[str]:
        # Most turns have no placeholder to look up.
        return self.context(position).placeholders() if placeholders_in(self.turns[position].text) else set()

    def to_json(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Chat:
        fields = json.loads(text)
        fields["turns"] = tuple(map(Utterance._make, fields["turns"]))
        fields["profiles"] = {int(start): profile for start, profile in fields["profiles"].items()}
        return cls(**fields | {name: tuple(fields.get(name, ())) for name in ("waits", "public")})
