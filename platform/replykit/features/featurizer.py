"""The featurizer seam: the only way from text to a `Batch`, and from ids back to text."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from replykit.features.batch import END, MATCHED_REPLY, PLACES, UNKNOWN, Batch, Section, Utterances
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

Copyable = dict[str, int]  # one example's tokens from outside the writable vocabulary, with their ids
Said = tuple[int, tuple[int, ...]]  # an utterance: its role, and its words' rows of the embedding


class _Encoded(NamedTuple):
    readings: tuple[int, ...]
    ids: list[int]
    unwritable: list[tuple[int, str]]


class Item(NamedTuple):
    """An utterance in one example's section."""

    said: Said
    ids: list[int]
    place: int = 0
    score: float = 0.0
    rank: int = 0


@dataclass(frozen=True)
class Features:
    batch: Batch
    copyable: list[Copyable]
    said: list[Said]  # the batch's utterances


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

    @classmethod
    def fit(
        cls,
        chats: Callable[[], Iterable[Chat]],
        role: str,
        settings: FeatureSettings,
        lexicon: Lexicon,
        min_customers: int,
    ) -> "Featurizer":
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
    def load(cls, folder: Path) -> "Featurizer":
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
        pairs = list(zip(examples, copyable, strict=True))
        sections = [self.sections(example, own) for example, own in pairs]
        said = list(dict.fromkeys(item.said for parts in sections for items in parts for item in items))
        distinct = dict(zip(said, range(len(said)), strict=True))
        lengths = np.array([len(readings) for _, readings in distinct])
        utterances = Utterances(
            words=torch.from_numpy(np.fromiter(chain.from_iterable(r for _, r in distinct), np.int64)),
            roles=torch.from_numpy(np.repeat([role for role, _ in distinct], lengths)),
            lengths=torch.from_numpy(lengths),
        )
        context, profile, memory = (_section(rows, distinct, lengths) for rows in zip(*sections, strict=True))
        reply, reply_real = _padded([self._reply(example.reply, own) for example, own in pairs])
        copied, _ = _padded([list(map(self.vocabulary.reading, own)) for own in copyable])
        readings = torch.cat([torch.arange(self.vocabulary.writable).expand(len(examples), -1), copied], dim=1)
        reply_words, _ = _padded([self._reply_words(example.reply) for example in examples])
        wordings = [tuple(words(blank(example.reply))) for example in examples]
        wording = torch.tensor(list(map(wordings.index, wordings)))
        batch = Batch(utterances, context, profile, memory, readings, reply, reply_real, reply_words, wording)
        return Features(batch, copyable, said)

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

    def _encode(self, text: str, limit: int) -> _Encoded:
        tokens = tokenize(text)
        if len(tokens) > limit:  # a long turn's point is at its start or its end
            tokens = (*tokens[: limit // 2], _GAP, *tokens[len(tokens) - limit // 2 :])
        ids = list(map(self.vocabulary.writing, tokens))
        return _Encoded(
            readings=(*map(self.vocabulary.reading, tokens), END),
            ids=[*(UNKNOWN if number is None else number for number in ids), END],
            unwritable=[(at, tokens[at]) for at, number in enumerate(ids) if number is None],
        )

    def sections(self, example: Example, copyable: Copyable) -> tuple[list[Item], list[Item], list[Item]]:
        """Its context, profile and memory. Their unwritable tokens are added to `copyable`."""
        settings, role = self.settings, self.vocabulary.role

        def item(role: int, text: str, limit: int, own: bool = True) -> tuple[Said, list[int]]:
            readings, ids, unwritable = self._encoded(text, limit)
            ids = ids[:]
            for at, token in unwritable:
                if own or token in copyable or self.lexicon.allows(token):
                    ids[at] = copyable.setdefault(token, self.vocabulary.writable + len(copyable))
            return (role, readings), ids

        turns = [(role(name), text) for name, text in example.context.turns[-settings.turns :]]
        turns = [(OTHER_ROLE, ""), *turns][-settings.turns :]  # an empty turn marks the chat's start
        context = [
            Item(*item(speaker, text, settings.turn_words), place=min(len(turns) - at, PLACES - 1))
            for at, (speaker, text) in enumerate(turns)
        ]
        fields = list(example.context.profile.items())[: settings.profile_fields]
        profile = [Item(*item(PROFILE_ROLE, field_text(*field), settings.field_words)) for field in fields]
        placeholders = unambiguous(example.context.placeholders()) if example.memory else {}
        memory = [
            Item(
                *item(role(name), rebind(text, placeholders), settings.turn_words, own=False),
                place=min(max(MATCHED_REPLY + neighbour.reply_at - at, 0), PLACES - 1),
                score=neighbour.score,
                rank=rank,
            )
            for rank, neighbour in reversed(list(enumerate(example.memory)))
            for at, (name, text) in enumerate(neighbour.turns)
        ]
        return context, profile, memory

    def _reply(self, text: str, copyable: Copyable) -> list[int]:
        writing = self.vocabulary.writing
        ids = [writing(token) or copyable.get(token) or writing(blank(token)) or UNKNOWN for token in tokenize(text)]
        return [*ids, END][: self.settings.reply_words]

    def _reply_words(self, text: str) -> list[int]:
        return [*map(self.vocabulary.reading, tokenize(text)), END][: self.settings.reply_words]


def _padded(rows: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    real = _filled(list(map(len, rows)))
    return _spread(np.fromiter(chain.from_iterable(rows), np.int64), real), torch.from_numpy(real)


def _filled(counts: list[int]) -> np.ndarray:
    return np.arange(max(counts)) < np.array(counts)[:, None]


def _spread(values: np.ndarray, real: np.ndarray) -> torch.Tensor:
    if values.size == real.size:
        return torch.from_numpy(values.reshape(real.shape))
    padded = np.zeros(real.shape, values.dtype)
    padded[real] = values
    return torch.from_numpy(padded)


def _section(rows: Sequence[list[Item]], distinct: dict[Said, int], lengths: np.ndarray) -> Section:
    items, present = list(chain.from_iterable(rows)), _filled(list(map(len, rows)))
    ids, padding = _padded([list(chain.from_iterable(item.ids for item in row)) for row in rows])
    used, real = np.array([distinct[item.said] for item in items], np.int64), padding.numpy()
    sizes = lengths[used]
    # Each word's position among the batch's words: its utterance's start there, plus its offset within.
    shifts = (lengths.cumsum() - lengths)[used] - (sizes.cumsum() - sizes)
    return Section(
        utterances=_spread(used, present),
        present=torch.from_numpy(present),
        places=_spread(np.array([item.place for item in items], np.int64), present),
        scores=_spread(np.array([item.score for item in items], np.float32), present),
        ranks=_spread(np.array([item.rank for item in items], np.int64), present),
        words=_spread(shifts.repeat(sizes) + np.arange(sizes.sum()), real),
        slots=_spread(present.nonzero()[1].repeat(sizes), real),
        ids=ids,
        real=padding,
    )
