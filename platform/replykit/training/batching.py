"""Grouping examples so that a batch shares utterances and still mixes chats."""

import random
from collections.abc import Iterable, Iterator
from itertools import chain, islice

_RUN = 4
_BUFFER = 4096


def chunks[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(islice(items, size)):
        yield chunk


def shuffled_batches[T](chats: Iterable[list[T]], size: int, seed: int) -> Iterator[list[T]]:
    """Each batch holds short runs of consecutive replies, whose histories are mostly the same turns."""
    generator = random.Random(seed)

    def runs() -> Iterator[list[T]]:
        for examples in chats:
            first = generator.randint(1, _RUN)
            yield examples[:first]
            yield from chunks(examples[first:], _RUN)

    def shuffled() -> Iterator[list[T]]:
        buffer: list[list[T]] = []
        for run in runs():
            buffer.append(run)
            if len(buffer) > _BUFFER:
                yield buffer.pop(generator.randrange(len(buffer)))
        generator.shuffle(buffer)
        yield from buffer

    return chunks(chain.from_iterable(shuffled()), size)
