"""What the generators with no copy mechanism share: words go in through the embedding, and come out through it."""

from abc import abstractmethod

from torch import Tensor

from replykit.features.batch import Batch, Sizes
from replykit.layers.output import Spelled, Spelling, SpellingOutput
from replykit.layers.steps import Cache, Steps
from replykit.models.base import Generator, WordModel
from replykit.models.settings import ModelSettings


class Speller[E](WordModel, Generator[tuple[E, Spelling]]):
    def __init__(self, sizes: Sizes, settings: ModelSettings, dropout: float, state: int) -> None:
        super().__init__(sizes, settings, dropout)
        self.sizes = sizes
        self.output = SpellingOutput(state, settings.embedding, sizes)

    @abstractmethod
    def read(self, batch: Batch) -> tuple[E, Cache]:
        """The encoder."""

    @abstractmethod
    def write(self, source: E, inputs: Tensor, steps: Steps, cache: Cache) -> tuple[Tensor, Cache]:
        """The decoder: embedded words [R, embedding] -> the states that predict the next ones [R, state]."""

    def encode(self, batch: Batch) -> tuple[tuple[E, Spelling], Cache]:
        source, cache = self.read(batch)
        return (source, Spelling.of(batch.readings, self.sizes)), cache

    def decode(self, encoded: tuple[E, Spelling], ids: Tensor, live: Tensor, cache: Cache) -> tuple[Spelled, Cache]:
        (source, spelling), steps = encoded, Steps.of(live)
        states, cache = self.write(source, self.words(spelling.readings[steps.owners, ids]), steps, cache)
        chances = self.output(self.dropout(states), self.words.weight, spelling, steps.owners)
        return Spelled(chances, steps.owners, spelling), cache
