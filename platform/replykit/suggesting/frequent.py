"""`frequent`: the team's commonest replies, whatever was said."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.placeholders import blank
from replykit.registry.bundle import Bundle
from replykit.retrieval.retriever import Lookup
from replykit.suggesting.proposer import Proposal

_FILE = "frequent.json"
_POOL = 100


class Frequent:
    source = "frequent"

    def __init__(self, bundle: Bundle) -> None:
        self._pool = [Proposal(*reply) for reply in json.loads((bundle.folder / _FILE).read_text("utf-8"))]

    def propose(self, lookups: Sequence[Lookup]) -> list[list[Proposal]]:
        return [self._pool for _ in lookups]


def save_frequent(chats: Iterable[Chat], role: str, lexicon: Lexicon, folder: Path) -> None:
    counts = Counter(blank(chat.turns[at].text) for chat in chats for at in chat.reply_positions(role))
    public = Counter({text: count for text, count in counts.items() if lexicon.allows(text)})
    (folder / _FILE).write_text(json.dumps(public.most_common(_POOL), ensure_ascii=False), "utf-8")
