"""One reply to learn or to write, with everything that a model may look at."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from replykit.features.settings import MemorySettings
from replykit.privacy.chat import Chat, Context, Utterance
from replykit.retrieval.retriever import Lookup, Match, Retriever


@dataclass(frozen=True)
class Neighbour:
    """A similar conversation's turns round the match."""

    turns: tuple[Utterance, ...]
    reply_at: int
    score: float

    @classmethod
    def around(cls, match: Match, settings: MemorySettings) -> Neighbour:
        first = max(match.position - settings.turns_before, 0)
        last = min(match.position + settings.turns_after, len(match.chat.turns) - 1)
        turns = tuple(map(match.chat.as_lent, range(first, last + 1)))
        return cls(turns, match.position - first, match.score)


Memory = tuple[Neighbour, ...]  # best first


@dataclass(frozen=True)
class Example:
    context: Context
    memory: Memory = ()
    reply: str = ""


def memory_of(matches: Sequence[Match], settings: MemorySettings) -> Memory:
    return tuple(Neighbour.around(match, settings) for match in matches[: settings.top_k])


def recall(retriever: Retriever, lookups: Sequence[Lookup], settings: MemorySettings) -> list[Memory]:
    return [memory_of(matches, settings) for matches in retriever.search(lookups, settings.top_k)]


def recall_chat(retriever: Retriever, chat: Chat, role: str, settings: MemorySettings) -> list[Memory]:
    """The memory of each of a past chat's replies, from other chats only."""
    lookups = [Lookup(chat.context(at), chat.id, chat.fingerprint) for at in chat.reply_positions(role)]
    return recall(retriever, lookups, settings)


def chat_examples(chat: Chat, role: str, memories: Sequence[Memory] | None = None) -> list[Example]:
    return [
        Example(chat.context(at), memories[number] if memories else (), chat.as_said(at).text)
        for number, at in enumerate(chat.reply_positions(role))
    ]


def memories_to_json(memories: Sequence[Memory]) -> str:
    return json.dumps([list(map(astuple, memory)) for memory in memories], ensure_ascii=False)


def memories_from_json(text: str) -> list[Memory]:
    return [
        tuple(Neighbour(tuple(map(Utterance._make, turns)), at, score) for turns, at, score in memory)
        for memory in json.loads(text)
    ]
