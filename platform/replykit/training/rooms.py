"""Batches padded to a few fixed shapes, each in one block of memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from replykit.features.batch import BY_WORD, Batch, Section, Tensors

_ALIGNMENT = 16  # bytes


class Room(NamedTuple):
    """A batch's dimensions."""

    examples: int
    reply: int
    utterances: int
    longest: int
    ids: int
    context_turns: int
    context_words: int
    profile_turns: int
    profile_words: int
    memory_turns: int
    memory_words: int

    @classmethod
    def of(cls, batch: Batch) -> Room:
        lengths = batch.utterances.lengths
        sections = (batch.context, batch.profile, batch.memory)
        sizes = (mask.shape[1] for section in sections for mask in (section.present, section.real))
        return cls._make([*batch.reply.shape, len(lengths), int(lengths.max()), batch.readings.shape[1], *sizes])

    @property
    def words(self) -> int:
        return self.utterances * self.longest

    def holds(self, other: Room) -> bool:
        """Only if it would cost little more: a decoder takes a step for each word of room."""
        return self[:2] == other.rounded()[:2] and all(mine >= theirs for mine, theirs in zip(self, other, strict=True))

    def rounded(self) -> Room:
        """Most generously where room costs least."""
        steps = (1, 16, 64, 8, 512, 1, 128, 1, 32, 1, 128)
        return Room(*(math.ceil(size / step) * step for size, step in zip(self, steps, strict=True)))

    def beside(self, other: Room) -> Room:
        """Grown to what another batch needed, so that few rooms are ever made."""
        return Room(*self[:2], *map(max, self[2:], other[2:], strict=True))


@dataclass(frozen=True)
class Layout:
    """Where each tensor of a batch like `sample` lies in a block of bytes."""

    room: Room
    sample: Batch

    def packed(self, batch: Batch, pinned: bool = False) -> Tensor:
        block = torch.empty(self.size, dtype=torch.uint8, pin_memory=pinned)
        values = block.numpy()
        values.fill(0)
        for tensor, (start, end, shape) in zip(_leaves(batch), self._places, strict=True):
            own = tensor.numpy()
            values[start:end].view(own.dtype).reshape(shape)[tuple(map(slice, own.shape))] = own
        return block

    def batch(self, block: Tensor) -> Batch:
        """Its tensors are views of the block."""
        places = iter(self._places)

        def view(part: Any) -> Any:
            if isinstance(part, Tensors):
                return replace(part, **{field.name: view(getattr(part, field.name)) for field in fields(part)})
            start, end, shape = next(places)
            return block[start:end].view(part.dtype).view(shape)

        return view(self.sample)

    @property
    def size(self) -> int:
        return self._places[-1][1]

    @cached_property
    def _places(self) -> list[tuple[int, int, tuple[int, ...]]]:
        room, places, end = self.room, [], 0
        words, reply = (room.words,), (room.examples, room.reply)
        shapes: list[tuple[int, ...]] = [words, words, (room.utterances,)]
        for turns, length in zip(room[5::2], room[6::2], strict=True):
            shapes += [(room.examples, length if field.name in BY_WORD else turns) for field in fields(Section)]
        shapes += [(room.examples, room.ids), reply, reply, reply, (room.examples,)]
        for tensor, shape in zip(_leaves(self.sample), shapes, strict=True):
            start = math.ceil(end / _ALIGNMENT) * _ALIGNMENT
            end = start + math.prod(shape) * tensor.element_size()
            places.append((start, end, shape))
        return places


def _leaves(parts: Tensors) -> Iterator[Tensor]:
    for part in vars(parts).values():
        yield from _leaves(part) if isinstance(part, Tensors) else (part,)
