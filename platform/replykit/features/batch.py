"""The tensors that every model reads.

B examples, U distinct utterances of W words in all; a section has up to N utterances and S words; a reply T.
An id below the vocabulary's `writable` size is a word of the vocabulary. One above it is a word that the
example can only copy, and means nothing in any other example.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:  # graphs read a featurizer's arrays, with no torch
    import torch
    from torch import Tensor

END = 0  # closes each utterance, starts each reply, and pads
UNKNOWN = 1
FIRST_BLANK = 2
PLACES = 32
MATCHED_REPLY = PLACES // 2  # the place of a similar conversation's reply. The turns before it have higher ones
SECTIONS = ("context", "profile", "memory")
BY_WORD = ("words", "slots", "ids", "real")  # the fields of a `Section` that are [B, S]


@dataclass(frozen=True)
class Sizes:
    """What a model needs to know of its vocabulary."""

    tokens: int
    writable: int
    roles: int
    blanks: int  # their ids run from FIRST_BLANK


@dataclass(frozen=True)
class Tensors:
    def to(self, device: torch.device) -> Self:
        if device.type == "cpu":  # where every batch is made
            return self
        return replace(self, **{field.name: getattr(self, field.name).to(device) for field in fields(self)})


@dataclass(frozen=True)
class Utterances(Tensors):
    """Each distinct utterance of the batch, once, with no padding."""

    words: Tensor  # [W] rows of the embedding
    roles: Tensor  # [W]
    lengths: Tensor  # [U]


@dataclass(frozen=True)
class Section(Tensors):
    """The context, profile or memory of each example, as pointers into `Utterances`."""

    utterances: Tensor  # [B, N]
    present: Tensor  # [B, N] false on padding
    places: Tensor  # [B, N] the distance from the reply, below PLACES
    scores: Tensor  # [B, N] how well the memory's conversation matched
    ranks: Tensor  # [B, N] which of the memory's conversations it is in, from 0 for the best
    words: Tensor  # [B, S] positions in `Utterances.words`
    slots: Tensor  # [B, S] which of the N each word is in
    ids: Tensor  # [B, S] what copying the word writes
    real: Tensor  # [B, S] false on padding


@dataclass(frozen=True)
class Batch(Tensors):
    utterances: Utterances
    context: Section
    profile: Section
    memory: Section
    readings: Tensor  # [B, ids] the row of the embedding that stands for each id
    reply: Tensor  # [B, T]
    reply_real: Tensor  # [B, T] false on padding
    reply_words: Tensor  # [B, T] rows of the embedding, whatever the example holds
    wording: Tensor  # [B] equal for replies with the same words

    @classmethod
    def of(cls, tensors: Mapping[str, Tensor]) -> Self:
        """They are named as in `context.ids`."""

        def part(kind: type, name: str) -> Any:
            return kind(*(tensors[f"{name}.{field.name}"] for field in fields(kind)))

        sections = {name: part(Section, name) for name in SECTIONS}
        own: dict[str, Any] = {name: tensor for name, tensor in tensors.items() if "." not in name}
        return cls(part(Utterances, "utterances"), **sections, **own)

    def __len__(self) -> int:
        return len(self.reply)
