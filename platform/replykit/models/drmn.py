"""The Deep Reading Memory Network (Ji et al., CIKM 2021). docs/drmn.md lists where this departs from it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from replykit.features.batch import END, Batch, Section, Sizes, Utterances
from replykit.layers.attention import AttentionPool, take, unpad
from replykit.layers.dropout import RisingDropout
from replykit.layers.grid import Grid
from replykit.layers.hierarchy import ConversationEncoder, Level, place_embedding
from replykit.layers.memory import ReadingMemory
from replykit.layers.pointer import PointerGenerator, Prediction, Source, Sources
from replykit.layers.recurrent import RaggedLSTM
from replykit.layers.sections import last_turns
from replykit.layers.steps import Cache
from replykit.models.base import Generator, Pace, WordModel
from replykit.models.settings import ModelSettings

_PASSES_TO_FULL_DROPOUT = 8


@dataclass(frozen=True)
class Encoded:
    summary: Tensor  # [B, H] X + Y_L
    chat: Tensor  # [B, H] X + Y_0, before any memory is read
    steady: Tensor  # [B, 8H] the summary's part in the decoder's gates
    sources: Sources
    readings: Tensor


class SharedMemory(nn.Module):
    """Section 3.2: the similar conversations, as Y_L and as words to copy."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.places = place_embedding(hidden)
        self.closeness = nn.Linear(1, hidden, bias=False)
        self.reader = ReadingMemory(hidden)

    def forward(self, last_turn: Tensor, words: Tensor, memory: Section) -> tuple[Tensor, Source]:
        source = self.source(words, memory)
        return self.reader(last_turn, source.states, memory), source

    def source(self, words: Tensor, memory: Section) -> Source:
        return Source.of(memory, words, self.places(memory.places) + self.closeness(memory.scores[..., None]))


class Drmn(WordModel, Generator[Encoded]):
    fixed_shapes = True
    dropout_layer: type[nn.Module] = RisingDropout
    dropout: RisingDropout

    def __init__(self, sizes: Sizes, settings: ModelSettings, esm: bool = True) -> None:
        super().__init__(sizes, settings, settings.dropout)
        embedding, hidden = settings.embedding, settings.hidden
        self.utterance_layer = Level(self.spoken_size, hidden)
        self.conversation_layer = ConversationEncoder(hidden)
        self.profile_pool = AttentionPool(hidden)
        self.memory = SharedMemory(hidden) if esm else None
        self.bridge = nn.Linear(hidden, 4 * hidden)
        self.decoder = RaggedLSTM(embedding + hidden, 2 * hidden)
        self.pointer = PointerGenerator(2 * hidden, hidden, embedding, sizes.writable, 2 + esm, self.dropout)

    def paces(self) -> dict[Tensor, Pace]:
        """An embedding's row is seldom updated, and a bias or gain has far to go: at one rate they hold up the rest."""
        tables = (module.weight for module in self.modules() if isinstance(module, nn.Embedding))
        vectors = (weight for name, weight in self.named_parameters() if weight.dim() == 1 and ".lstm." not in name)
        return dict.fromkeys(tables, Pace(rate=4, decay=2)) | dict.fromkeys(vectors, Pace(rate=10, decay=0))

    def reach(self, passes: float) -> None:
        """Until replies have been seen again and again, dropout only slows learning."""
        self.dropout.rise_to(min(passes / _PASSES_TO_FULL_DROPOUT, 1) ** 2)

    def read(self, spoken: Utterances) -> tuple[Tensor, Tensor]:
        """Eq. 1-3: each word's state and each utterance's, which depend on nothing outside that utterance."""
        return self.utterance_layer(self.embed(spoken), spoken.lengths)

    def encode(self, batch: Batch) -> tuple[Encoded, Cache]:
        return self.join(batch, *self.read(batch.utterances))

    def join(self, batch: Batch, words: Tensor, utterances: Tensor) -> tuple[Encoded, Cache]:
        """The rest of the encoder, from what `read` made of the batch's utterances."""
        context, profile = batch.context, batch.profile
        utterances = self.dropout(utterances)
        turns, summary = self.conversation_layer(utterances, context)  # Eq. 4-6, and X
        fields = take(utterances, profile.utterances)
        if self.training or fields.shape[1]:
            summary = summary + self.profile_pool(unpad(fields, profile.present), profile.present.sum(1))
        sources = [Source.of(context, words, turns), Source.of(profile, words, fields)]
        last_turn = take(utterances, last_turns(context))
        chat = summary + last_turn
        if self.memory:
            remembered, source = self.memory(last_turn, words, batch.memory)  # Eq. 7-11
            summary = summary + remembered
            sources.append(source)
        summary = self.dropout(summary)
        hidden, cell = self.bridge(summary).float().chunk(2, dim=1)
        cache = {"hidden": hidden.tanh(), "cell": cell.contiguous(), "last": batch.reply.new_full((len(batch),), END)}
        steady = self.decoder.steady(summary)
        return Encoded(summary, chat, steady, self.pointer.over(summary, sources), batch.readings), cache

    def decode(self, encoded: Encoded, ids: Tensor, live: Tensor, cache: Cache) -> tuple[Prediction, Cache]:
        grid = Grid(live.flatten(1), ids.shape[0])
        words = self.words(grid.pick(encoded.readings, ids))
        if live.shape[2] == 1:
            states, cell = self.decoder.step(words, (cache["hidden"], cache["cell"]), grid.beside(encoded.steady))
            earlier, cache = cache["last"], {"hidden": states, "cell": cell, "last": ids}
        else:
            inputs = torch.cat([words, grid.spread(encoded.summary)], dim=1)
            lengths = unpad(live.sum(2), live[..., 0])
            states, (hidden, cell) = self.decoder(inputs, lengths, (cache["hidden"][None], cache["cell"][None]))
            ends = lengths.cumsum(0)
            earlier = ids.roll(1).index_copy_(0, ends - lengths, cache["last"])
            cache = {"hidden": hidden[0], "cell": cell[0], "last": ids[ends - 1]}
        written = earlier[:, None], ids[:, None]
        return self.pointer(self.dropout(states), written, grid, encoded.sources, self.words.weight), cache  # Eq. 12-14

    def memory_attention(self, batch: Batch) -> Tensor:
        """Figure 4: the weight [B, S] that Eq. 8 and 11 give each word of the memory. Each utterance's sum to 1."""
        assert self.memory, "only the full model has one"
        words, utterances = self.read(batch.utterances)
        states = self.memory.source(words, batch.memory).states
        return self.memory.reader.attention(take(utterances, last_turns(batch.context)), states, batch.memory)
