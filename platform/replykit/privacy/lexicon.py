"""The words that may be suggested to anyone. All others must come from the chat at hand."""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

from replykit.privacy.chat import Chat
from replykit.privacy.placeholders import PLACEHOLDER
from replykit.privacy.public_values import value_of
from replykit.privacy.settings import PrivacySettings
from replykit.text.words import CJK, LETTER, is_cjk, words
from replykit.workspace import read_stored, write_stored

_RUN = re.compile(rf"{PLACEHOLDER.pattern}|(?P<chinese>[{CJK}]+)|(?P<word>{LETTER}+(?:(?<=\d)[ .,:/-]\d+)*)")
_MID_SENTENCE = re.compile(r"[\w,;}] $")
_CAPITAL = "^"
_LOGIN = re.compile(r"[a-z]{3}\d")  # jdoe1 is one customer's, however many times they come back
_GREETING = r"\b(?i:hi|hello|hey|dear|thanks|thank you|morning|afternoon|evening|mrs?\.?|ms\.?|miss),? "
# Agents read a name from their own screen, which is not bringing a word up.
_SURELY_ADDRESSED = re.compile(
    rf"{_GREETING}(\w+(?: [A-Z]\w+)?)(?=[,.!?]|$)|, ([A-Z][a-z]+)(?=[.!?]|$)"
    "|(.[先女小])(?=(?<=先)生|(?<=女)士|(?<=小)姐)"
)
_PERHAPS_ADDRESSED = re.compile(rf"{_GREETING}([A-Z]\w+)")
# Agents "nearly always take a word from the chat" when they bring it up less often than this.
_MIN_SHARE_INTRODUCED = 0.1
FORMAT = 1
_FILE = "lexicon.json"
_VALUES_FILE = "public-values.json"  # 0.1.0 wrote none
_HIDDEN = "{detail}"
_HIDDEN_RUN = re.compile(rf"{_HIDDEN}(?:[ '’-]?{_HIDDEN})*")
_MAX_SHARE_HIDDEN = 1 / 3


@lru_cache(maxsize=1 << 15)
def units(text: str) -> frozenset[str]:
    """What must each be public, or in the chat at hand, for a text to be shown."""
    return frozenset(map(sys.intern, chain.from_iterable(map(_units_of, _RUN.finditer(text)))))


def _units_of(match: re.Match[str]) -> list[str]:
    if run := match["chinese"]:  # a Chinese name is a rare pair of common characters
        return [*run, *map(str.__add__, run, run[1:], strict=False)]
    if not (word := match["word"]):
        return []
    if word[0].isupper() and _MID_SENTENCE.search(match.string, max(match.start() - 2, 0), match.start()):
        return [word.lower(), _CAPITAL + word.lower()]  # Bill Price is not the bill and the price
    return [word.lower()]


def own_units(texts: Iterable[str]) -> frozenset[str]:
    """What these texts make it safe to say, in either case."""
    found = frozenset().union(*map(units, texts))
    return found | {_CAPITAL + unit for unit in found}


@lru_cache(maxsize=1 << 13)
def _without(text: str, private: frozenset[str]) -> str | None:
    if any(map(is_cjk, private)) or "/" in text:  # no telling where a Chinese word or a link ends
        return None

    def hide(match: re.Match[str]) -> str:
        return match[0] if private.isdisjoint(_units_of(match)) else _HIDDEN

    screened = _HIDDEN_RUN.sub(_HIDDEN, _RUN.sub(hide, text))
    return screened if screened.count(_HIDDEN) <= _MAX_SHARE_HIDDEN * len(words(screened)) else None


@lru_cache(maxsize=1 << 13)
def _plain_words(text: str, private: frozenset[str]) -> int:
    return sum(run[0] in private and run[0].isalpha() and run[0].islower() for run in _RUN.finditer(text))


def _addressed(text: str) -> set[str]:
    sure = own_units(filter(None, chain.from_iterable(_SURELY_ADDRESSED.findall(text))))
    return {*sure, *map(str.lower, _PERHAPS_ADDRESSED.findall(text))}


def spoken(chat: Chat, role: str) -> tuple[set[str], set[str]]:
    """The units that the role used, and those of them that it brought up before the chat or its profile held them."""
    seen: set[str] = set()
    said: set[str] = set()
    new: set[str] = set()
    for position, turn in enumerate(chat.turns):
        seen |= own_units(chat.profiles.get(position, {}).values())
        if turn.role == role:
            said |= units(turn.text)
            new |= units(turn.text) - seen - _addressed(turn.text)
        seen |= own_units([turn.text])
    return said, new


class CustomerTally[K: Hashable]:
    """Finds the keys that occur with enough different customers, in memory that does not grow with them."""

    def __init__(self, enough: int) -> None:
        self._enough = enough
        self._customers: defaultdict[K, set[str]] = defaultdict(set)
        self.common: set[K] = set()

    def add(self, keys: set[K], customer: str) -> None:
        for key in keys - self.common:
            self._customers[key].add(customer)
            if len(self._customers[key]) >= self._enough:
                self.common.add(key)
                del self._customers[key]


@dataclass(frozen=True)
class Lexicon:
    public: frozenset[str]
    values: frozenset[str] = frozenset()  # the team's own, which redaction leaves in a query
    enforced: bool = True

    def allows(self, text: str, own: frozenset[str] = frozenset()) -> bool:
        return not self.enforced or not self._private(text, own)

    def screen(self, text: str, own: frozenset[str]) -> str | None:
        """The text with a blank for each private word, or None if what is left would not read as a reply."""
        private = self._private(text, own)
        if not private or not self.enforced:
            return text
        screened = _without(text, private)
        return screened if screened and self.allows(screened, own) else None

    def plain_words_hidden(self, text: str, own: frozenset[str]) -> int:
        """How many of its private words are in lower case, and so less like a value than like part of the sentence."""
        return _plain_words(text, self._private(text, own))

    def _private(self, text: str, own: frozenset[str]) -> frozenset[str]:
        return units(text) - self.public - own

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(sorted(self.public), ensure_ascii=False), "utf-8")
        write_stored(folder / _VALUES_FILE, FORMAT, {"values": sorted(self.values), "enforced": self.enforced})

    @classmethod
    def load(cls, folder: Path) -> Lexicon:
        public = frozenset(json.loads((folder / _FILE).read_text("utf-8")))
        if not (folder / _VALUES_FILE).exists():
            return cls(public)
        stored = read_stored(folder / _VALUES_FILE, FORMAT)
        return cls(public, frozenset(stored["values"]), stored["enforced"])

    @classmethod
    def fit(cls, chats: Iterable[Chat], role: str, settings: PrivacySettings) -> Lexicon:
        """A word is public once agents have brought it up themselves with several customers."""
        tally: CustomerTally[str] = CustomerTally(settings.min_customers)
        used: Counter[str] = Counter()
        introduced: Counter[str] = Counter()
        values: set[str] = set()
        for chat in chats:
            values.update(chat.public)
            said, new = spoken(chat, role)
            used.update(said)
            introduced.update(new)
            tally.add(new, chat.customer)
        public = {unit for unit in tally.common if introduced[unit] >= _MIN_SHARE_INTRODUCED * used[unit]}
        listed = own_units([*settings.allow, *map(value_of, values)])
        return cls(listed | {unit for unit in public if not _LOGIN.search(unit)}, frozenset(values), settings.redact)
