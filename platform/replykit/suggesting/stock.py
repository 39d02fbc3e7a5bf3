"""Replies for the two moments that a chat's words cannot show: before it begins, and while the customer is silent."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from replykit.conversations.schema import Query
from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import Lexicon
from replykit.settings import Settings
from replykit.suggesting.frequent import ReplyTally
from replykit.text.words import is_cjk, words
from replykit.workspace import read_stored, write_stored

FORMAT = 1
_FILE = "stock.json"
_CHECK_IN = re.compile(
    r"(?i)\byou(?:'re| are)? still (?:there|here|with (?:me|us))\b|\bare you there\b|还在(?:线上?)?[吗么嘛]"
)
_ENGLISH, _CHINESE = "Are you still there?", "请问您还在吗？"
_MAX_WORDS = 20


@dataclass(frozen=True)
class Stock:
    greetings: list[tuple[str, int]] = field(default_factory=list)  # the commonest first replies, with their counts
    check_ins: list[str] = field(default_factory=list)  # the commonest first
    check_in_chance: float = 0.5  # that one follows a long silence

    @classmethod
    def fit(cls, chats: Iterable[Chat], role: str, lexicon: Lexicon, settings: Settings) -> Stock:
        first, after_silence, others = (ReplyTally(settings.privacy.min_customers) for _ in range(3))
        for chat in chats:
            for number, at in enumerate(chat.reply_positions(role)):
                if number == 0:
                    first.add(chat, at)
                waited = at and chat.waits and chat.waits[at] >= settings.decoding.idle_seconds
                (after_silence if waited and chat.turns[at - 1].role == role else others).add(chat, at)

        def checks_in(text: str) -> bool:
            """In any language, it is a question that mostly follows a silence."""
            usual = after_silence.counts[text] > others.counts[text] and text.endswith(("?", "？", "؟"))
            return len(words(text)) <= _MAX_WORDS and (usual or _CHECK_IN.search(text) is not None)

        said = [*after_silence.commonest(lexicon), *others.commonest(lexicon, len(others.counts))]
        found = list(dict.fromkeys(text for text, _ in said if checks_in(text)))
        followed = sum(after_silence.counts[text] for text in found)
        return cls(first.commonest(lexicon), found, (followed + 1) / (after_silence.counts.total() + 2))

    def check_in(self, last_said: str) -> str:
        return next(iter(self.check_ins), _CHINESE if any(map(is_cjk, last_said)) else _ENGLISH)

    def is_check_in(self, text: str) -> bool:
        return text in self.check_ins or _CHECK_IN.search(text) is not None

    def save(self, folder: Path) -> None:
        write_stored(folder / _FILE, FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Stock:
        return cls(**read_stored(folder / _FILE, FORMAT)) if (folder / _FILE).exists() else cls()


def is_silent(query: Query, role: str, seconds: int) -> bool | None:
    """Whether the other side has left the last turn unanswered for so long. None if the query has no times."""
    last = query.turns[-1] if query.turns else None
    if not (last and last.time and query.now):
        return None
    return last.role == role and (query.now - last.time).total_seconds() >= seconds
