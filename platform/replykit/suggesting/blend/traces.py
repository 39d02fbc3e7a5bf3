"""What the blend keeps of each chat in its memory, beside the chat: its habits, and what its networks make of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from replykit.privacy.chat import Chat, Context
from replykit.privacy.placeholders import blank
from replykit.suggesting.blend.habits import habit_terms
from replykit.suggesting.blend.openings import opening_table
from replykit.text.spelling import LETTERS, letters, spell
from replykit.training.batching import chunks

_FILE = "traces.safetensors"
_BATCH = 128
_COUNTED_BY = {
    "states": "replies",
    "vectors": "replies",
    "openings": "replies",
    "terms": "term_counts",
    "words": "word_counts",
}

EncodeChats = Callable[[Sequence[Context]], NDArray]
EncodeReplies = Callable[[Sequence[str]], NDArray]


@dataclass(frozen=True)
class Traces:
    """Chats and replies are in the memory's order."""

    states: NDArray[np.float16]  # [replies, H] DRMN's, before each reply
    vectors: NDArray[np.float16]  # [replies, H] the ranker's, of each reply. H is 0 with no ranker
    openings: NDArray[np.uint8]  # [replies, bytes]
    replies: NDArray[np.int64]  # [chats] how many each has
    terms: NDArray[np.int32]
    term_counts: NDArray[np.int64]  # [chats]
    words: NDArray[np.uint32]  # each reply's distinct words
    word_counts: NDArray[np.int64]  # [chats]

    @classmethod
    def build(cls, chats: Iterable[Chat], role: str, read: EncodeChats, rank: EncodeReplies) -> Traces:
        states, vectors = [read([Context(())])[:0].astype(np.float16)], [rank([""])[:0].astype(np.float16)]
        replies: list[int] = []
        openings, terms, words = [opening_table([])], [], []
        for some in chunks(chats, _BATCH):
            positions = [list(chat.reply_positions(role)) for chat in some]
            said = [[blank(chat.turns[at].text) for at in found] for chat, found in zip(some, positions, strict=True)]
            contexts = (chat.context(at) for chat, found in zip(some, positions, strict=True) for at in found)
            states += [read(batch).astype(np.float16) for batch in chunks(contexts, _BATCH)]
            if texts := list(chain.from_iterable(said)):
                vectors.append(rank(texts).astype(np.float16))
                openings.append(opening_table(texts))
            replies += map(len, said)
            terms += [habit_terms(chat.turns, role) for chat in some]
            words += [letters("".join(word for text in own for word in sorted({*spell(text)}))) for own in said]
        tables = np.concatenate(states), np.concatenate(vectors), np.concatenate(openings)
        return cls(*tables, np.array(replies, np.int64), *_joined(terms, np.int32), *_joined(words, np.uint32))

    def revised(self, kept: Sequence[bool], added: Traces) -> Traces:
        stays, parts = np.array(kept, bool), {}
        for rows, counts in _COUNTED_BY.items():
            sizes = getattr(self, counts)
            parts[rows] = np.concatenate([getattr(self, rows)[stays.repeat(sizes)], getattr(added, rows)])
            parts[counts] = np.concatenate([sizes[stays], getattr(added, counts)])
        return Traces(**parts)

    def rarity(self) -> NDArray[np.float32]:
        """Each word's inverse frequency among the replies, by its letter."""
        return np.log((len(self.states) + 1) / (np.bincount(self.words, minlength=LETTERS) + 1), dtype=np.float32)

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Traces:
        return cls(**load_file(folder / _FILE))


def _joined(rows: list[NDArray], kind: type) -> tuple[NDArray, NDArray[np.int64]]:
    return np.concatenate([np.empty(0, kind), *rows]), np.array(list(map(len, rows)), np.int64)
