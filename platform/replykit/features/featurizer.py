"""The featurizer seam: the only way from text to a `Batch`, and from ids back to text."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import chain
from operator import attrgetter, iadd
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replykit.features.batch import END, MATCHED_REPLY, PLACES, SECTIONS, UNKNOWN, Batch
from replykit.features.example import Example
from replykit.features.phrasebook import Phrasebook
from replykit.features.settings import FeatureSettings
from replykit.features.vocabulary import OTHER_ROLE, PROFILE_ROLE, Vocabulary, field_text
from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.placeholders import blank, rebind, unambiguous
from replykit.text.tokens import tokenize
from replykit.text.typography import Typography
from replykit.text.words import words

_FILE = "featurizer.json"
_GAP = "<unk>"
_IDS = attrgetter("ids")

Copyable = dict[str, int]  # one example's tokens from outside the writable vocabulary, with their ids
Said = tuple[int, tuple[int, ...]]  # an utterance: its role, and its words' rows of the embedding


class _Encoded(NamedTuple):
    said: Said
    ids: list[int]
    unwritable: list[tuple[int, str]]


class _Reply(NamedTuple):
    readings: tuple[int, ...]
    ids: list[int]  # where the example has nothing to copy
    unwritable: list[tuple[int, str]]
    wording: str


class Item(NamedTuple):
    """An utterance in one example's section."""

    said: Said
    ids: list[int]  # may be shared with other items
    place: int = 0
    score: float = 0.0
    rank: int = 0


@dataclass(frozen=True)
class Features:
    arrays: dict[str, NDArray]  # a `Batch`'s, by their names there
    copyable: list[Copyable]
    said: list[Said]  # the batch's utterances

    @cached_property
    def batch(self) -> Batch:
        import torch

        return Batch.of({name: torch.from_numpy(array) for name, array in self.arrays.items()})


class Featurizer:
    def __init__(
        self,
        settings: FeatureSettings,
        vocabulary: Vocabulary,
        lexicon: Lexicon,
        typography: Typography,
        phrasebook: Phrasebook,
    ) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self.lexicon = lexicon
        self.typography = typography
        self.phrasebook = phrasebook
        self._encoded = lru_cache(maxsize=1 << 15)(self._encode)
        self.reply = lru_cache(maxsize=1 << 14)(self._encode_reply)

    @classmethod
    def fit(
        cls,
        chats: Callable[[], Iterable[Chat]],
        role: str,
        settings: FeatureSettings,
        lexicon: Lexicon,
        min_customers: int,
    ) -> Featurizer:
        """`chats` streams the training split, anew at each call."""
        vocabulary = Vocabulary.fit(chats(), role, lexicon, min_customers, settings.vocabulary)

        def replies() -> Iterator[str]:
            return (chat.as_said(at).text for chat in chats() for at in chat.reply_positions(role))

        typography = Typography.fit(map(blank, replies()), set(vocabulary.tokens))
        written = ([vocabulary.writing(token) or UNKNOWN for token in tokenize(reply)] for reply in replies())
        if not any(profile for chat in chats() for profile in chat.profiles.values()):
            settings = replace(settings, profile_fields=0)  # the layers that read one would be untrained
        return cls(settings, vocabulary, lexicon, typography, Phrasebook.fit(written, vocabulary.writable))

    def save(self, folder: Path) -> None:
        parts = {name: asdict(getattr(self, name)) for name in ("settings", "vocabulary", "typography")}
        (folder / _FILE).write_text(json.dumps(parts, ensure_ascii=False), "utf-8")
        self.lexicon.save(folder)
        self.phrasebook.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Featurizer:
        parts = json.loads((folder / _FILE).read_text("utf-8"))
        saved = parts["vocabulary"]
        return cls(
            FeatureSettings(**parts["settings"]),
            Vocabulary(tuple(saved["tokens"]), saved["writable"], tuple(saved["roles"])),
            Lexicon.load(folder),
            Typography(**parts["typography"]),
            Phrasebook.load(folder, saved["writable"]),
        )

    def batch(self, examples: Sequence[Example]) -> Batch:
        return self.features(examples).batch

    def features(self, examples: Sequence[Example]) -> Features:
        copyable: list[Copyable] = [{} for _ in examples]
        sections = list(map(self.sections, examples, copyable, strict=True))
        said = list(dict.fromkeys([item.said for parts in sections for items in parts for item in items]))
        distinct = dict(zip(said, range(len(said)), strict=True))
        lengths = np.array([len(readings) for _, readings in distinct])
        replies = [self.reply(example.reply) for example in examples]
        reply, reply_real = _padded(list(map(_copying, replies, copyable, strict=True)))
        copied, _ = _padded([list(map(self.vocabulary.reading, own)) for own in copyable])
        common = np.arange(self.vocabulary.writable)[None].repeat(len(examples), 0)
        wordings = [one.wording for one in replies]
        arrays = {
            "utterances.words": np.fromiter(chain.from_iterable([readings for _, readings in said]), np.int64),
            "utterances.roles": np.array([role for role, _ in said]).repeat(lengths),
            "utterances.lengths": lengths,
            "readings": np.concatenate([common, copied], axis=1),
            "reply": reply,
            "reply_real": reply_real,
            "reply_words": _padded([one.readings for one in replies])[0],
            "wording": np.array(list(map(wordings.index, wordings))),
        }
        for section, rows in zip(SECTIONS, zip(*sections, strict=True), strict=True):
            arrays |= {f"{section}.{name}": array for name, array in _section(rows, distinct, lengths).items()}
        return Features(arrays, copyable, said)

    def write(self, replies: Iterable[Sequence[int]], example: Example, copyable: Copyable) -> list[str]:
        """One example's generated ids as text, placeholders unfilled."""
        copied = list(copyable)
        tokens, writable = self.vocabulary.tokens, self.vocabulary.writable
        turns = [turn for neighbour in example.memory for turn in neighbour.turns]
        turns += example.context.turns[-self.settings.turns :]
        written = [[tokens[i] if i < writable else copied[i - writable] for i in ids] for ids in replies]
        strange = set(chain.from_iterable(written)).difference(self.typography.forms)
        holding = (turn.text for turn in turns if not strange.isdisjoint(tokenize(turn.text)))
        spellings = self.typography.spellings(example.context.profile.values(), holding)
        return [self.typography.write(reply, spellings) for reply in written]

    def _encode(self, role: int, text: str, limit: int) -> _Encoded:
        tokens = tokenize(text)
        if len(tokens) > limit:  # a long turn's point is at its start or its end
            tokens = (*tokens[: limit // 2], _GAP, *tokens[len(tokens) - limit // 2 :])
        ids = list(map(self.vocabulary.writing, tokens))
        return _Encoded(
            said=(role, (*map(self.vocabulary.reading, tokens), END)),
            ids=[*(UNKNOWN if number is None else number for number in ids), END],
            unwritable=[(at, tokens[at]) for at, number in enumerate(ids) if number is None],
        )

    def sections(self, example: Example, copyable: Copyable) -> tuple[list[Item], list[Item], list[Item]]:
        """Its context, profile and memory. Their unwritable tokens are added to `copyable`."""
        settings, role, writable = self.settings, self.vocabulary.role, self.vocabulary.writable

        def item(encoded: _Encoded, place: int = 0, score: float = 0.0, rank: int = 0, own: bool = True) -> Item:
            said, ids, unwritable = encoded
            if unwritable:
                ids = ids[:]
                for at, token in unwritable:
                    if own or token in copyable or self.lexicon.allows(token):
                        ids[at] = copyable.setdefault(token, writable + len(copyable))
            return Item(said, ids, place if place < PLACES else PLACES - 1, score, rank)

        encoded, limit = self._encoded, settings.turn_words
        turns = [encoded(role(name), text, limit) for name, text in example.context.turns[-settings.turns :]]
        if len(turns) < settings.turns:
            turns.insert(0, encoded(OTHER_ROLE, "", limit))  # an empty turn marks the chat's start
        context = list(map(item, turns, range(len(turns), 0, -1), strict=True))
        fields = list(example.context.profile.items())[: settings.profile_fields]
        profile = [item(encoded(PROFILE_ROLE, field_text(*field), settings.field_words)) for field in fields]
        memory, placeholders = [], None
        for rank, neighbour in reversed(list(enumerate(example.memory))):
            for at, (name, text) in enumerate(neighbour.turns):
                if "#" in text:
                    placeholders = placeholders or unambiguous(example.context.placeholders())
                    text = rebind(text, placeholders)
                place = max(MATCHED_REPLY + neighbour.reply_at - at, 0)
                memory.append(item(encoded(role(name), text, limit), place, neighbour.score, rank, False))
        return context, profile, memory

    def _encode_reply(self, text: str) -> _Reply:
        writing, most = self.vocabulary.writing, self.settings.reply_words
        tokens = tokenize(text)[:most]
        return _Reply(
            readings=(*map(self.vocabulary.reading, tokens), END)[:most],
            ids=[*(writing(token) or writing(blank(token)) or UNKNOWN for token in tokens), END][:most],
            unwritable=[(at, token) for at, token in enumerate(tokens) if not writing(token)],
            wording=" ".join(words(blank(text))),
        )


def _copying(reply: _Reply, copyable: Copyable) -> list[int]:
    ids = reply.ids[:]
    for at, token in reply.unwritable:
        ids[at] = copyable.get(token, ids[at])
    return ids


def _padded(rows: Sequence[Sequence[int]]) -> tuple[NDArray, NDArray]:
    real = _filled(list(map(len, rows)))
    return _spread(np.fromiter(chain.from_iterable(rows), np.int64), real), real


def _filled(counts: list[int]) -> NDArray:
    return np.arange(max(counts)) < np.array(counts)[:, None]


def _spread(values: NDArray, real: NDArray) -> NDArray:
    if values.size == real.size:
        return values.reshape(real.shape)
    padded = np.zeros(real.shape, values.dtype)
    padded[real] = values
    return padded


def _section(rows: Sequence[list[Item]], distinct: dict[Said, int], lengths: NDArray) -> dict[str, NDArray]:
    items, present = list(chain.from_iterable(rows)), _filled(list(map(len, rows)))
    ids, real = _padded([reduce(iadd, map(_IDS, row), list[int]()) for row in rows])
    said, _, places, scores, ranks = zip(*items, strict=True) if items else [()] * len(Item._fields)
    used = np.fromiter(map(distinct.__getitem__, said), np.int64)
    sizes = lengths[used]
    # Each word's position among the batch's words: its utterance's start there, plus its offset within.
    shifts = (lengths.cumsum() - lengths)[used] - (sizes.cumsum() - sizes)
    return {
        "utterances": _spread(used, present),
        "present": present,
        "places": _spread(np.array(places, np.int64), present),
        "scores": _spread(np.array(scores, np.float32), present),
        "ranks": _spread(np.array(ranks, np.int64), present),
        "words": _spread(shifts.repeat(sizes) + np.arange(sizes.sum()), real),
        "slots": _spread(present.nonzero()[1].repeat(sizes), real),
        "ids": ids,
        "real": real,
    }
