"""The words that may be suggested to anyone. All others must come from the chat at hand."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from replykit.privacy.chat import Chat, Context
from replykit.privacy.placeholders import PLACEHOLDER
from replykit.privacy.settings import PrivacySettings
from replykit.text.words import CJK, is_cjk, words

_RUN = re.compile(rf"([{CJK}]+)|[^\W_{CJK}]+(?:(?<=\d)[.,:/-]\d+)*")
# Agents "nearly always take a word from the chat" when they bring it up less often than this.
_MIN_SHARE_INTRODUCED = 0.1
_FILE = "lexicon.json"
_HIDDEN = "{detail}"
_HIDDEN_RUN = re.compile(rf"{_HIDDEN}(?:[ '’-]?{_HIDDEN})*")
_MAX_SHARE_HIDDEN = 1 / 3

K = TypeVar("K", bound=Hashable)


@lru_cache(maxsize=1 << 14)
def units(text: str) -> frozenset[str]:
    """Words, and pairs of Chinese characters: a Chinese name is a rare pair of common ones."""
    found: set[str] = set()
    for match in _RUN.finditer(PLACEHOLDER.sub(" ", text).lower()):
        if run := match[1]:
            found.update(run, map(str.__add__, run, run[1:]))
        else:
            found.add(match[0])
    return frozenset(found)


def own_units(context: Context) -> frozenset[str]:
    return frozenset().union(*map(units, context.texts()))


class CustomerTally(Generic[K]):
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

    def allows(self, text: str, own: frozenset[str] = frozenset()) -> bool:
        return units(text) - self.public <= own

    def screen(self, text: str, own: frozenset[str]) -> str | None:
        """The text with a blank for each private word, or None if what is left would not read as a reply."""
        private = units(text) - self.public - own
        if not private:
            return text
        if any(map(is_cjk, private)) or "/" in text:  # no telling where a Chinese word or a link ends
            return None

        def hide(match: re.Match[str]) -> str:
            return _HIDDEN if match[0].lower() in private else match[0]

        screened = _HIDDEN_RUN.sub(_HIDDEN, re.sub(f"{PLACEHOLDER.pattern}|{_RUN.pattern}", hide, text))
        readable = screened.count(_HIDDEN) <= _MAX_SHARE_HIDDEN * len(words(screened))
        return screened if readable and self.allows(screened.replace(_HIDDEN, " "), own) else None

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(sorted(self.public), ensure_ascii=False), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        return cls(frozenset(json.loads((folder / _FILE).read_text("utf-8"))))

    @classmethod
    def fit(cls, chats: Iterable[Chat], role: str, settings: PrivacySettings) -> "Lexicon":
        """A word is public once agents have brought it up themselves with several customers."""
        tally: CustomerTally[str] = CustomerTally(settings.min_customers)
        used: Counter[str] = Counter()
        introduced: Counter[str] = Counter()
        for chat in chats:
            seen: set[str] = set()
            said: set[str] = set()
            new: set[str] = set()
            for position, turn in enumerate(chat.turns):
                seen.update(*map(units, chat.profiles.get(position, {}).values()))
                if turn.role == role:
                    said |= units(turn.text)
                    new |= units(turn.text) - seen
                seen |= units(turn.text)
            used.update(said)
            introduced.update(new)
            tally.add(new, chat.customer)
        public = {unit for unit in tally.common if introduced[unit] >= _MIN_SHARE_INTRODUCED * used[unit]}
        return cls(frozenset(public.union(*map(units, settings.allow))))
