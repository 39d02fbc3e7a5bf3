"""The Amazon paper's response ranking model (Lu et al., NAACL 2019, section 3.2)."""

import torch
from torch import Tensor, nn

from replykit.features.batch import Batch, Sizes
from replykit.layers.attention import AttentionPool, scaled_sums, take
from replykit.layers.hierarchy import place_embedding
from replykit.layers.matching import batch_loss, pair_loss
from replykit.layers.sections import Words, each_once, last_turns, replies
from replykit.layers.transformer import Encoder, PooledEncoder, Shape
from replykit.models.base import WordModel
from replykit.models.settings import ModelSettings


class Ranker(WordModel):
    def __init__(self, sizes: Sizes, settings: ModelSettings) -> None:
        super().__init__(sizes, settings, settings.block_dropout)
        hidden = settings.hidden
        # The history passes through two encoders in turn, so each has half the depth.
        shape = Shape(hidden, settings.heads, max(settings.depth // 2, 1), settings.block_dropout)
        self.negatives = settings.negatives
        self.last_turn = PooledEncoder(self.spoken_size, shape)
        self.field = PooledEncoder(self.spoken_size, shape)
        self.other_turn = PooledEncoder(self.spoken_size, shape)
        self.places = place_embedding(hidden)
        self.other_turns = Encoder(shape)
        self.other_pool = AttentionPool(hidden)
        self.mlp = nn.Sequential(nn.Linear(3 * hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, hidden))
        self.reply = PooledEncoder(settings.embedding, shape)

    def encode_contexts(self, batch: Batch) -> Tensor:
        """[B, H]. Its dot product with a reply's vector is Eq. 2's logit."""
        context, profile = batch.context, batch.profile
        earlier = context.places > 1
        return self.join(
            self._utterances(self.last_turn, batch, last_turns(context)),
            self._utterances(self.field, batch, profile.utterances[profile.present]),
            profile.present.sum(1),
            self.others(
                self._utterances(self.other_turn, batch, context.utterances[earlier]), context.places[earlier], earlier
            ),
        )

    def read(self, encoder: PooledEncoder, words: Words) -> Tensor:
        """A vector for each utterance, by one of the four encoders. A reply has no role."""
        return encoder(self.words(words.words) if encoder is self.reply else self.embed(words), words)

    def others(self, turns: Tensor, places: Tensor, real: Tensor) -> Tensor:
        """A vector for each example's earlier `turns`, which are `real`: zeros if it has none."""
        return self.other_pool(self.other_turns(turns + self.places(places), real), real.sum(1))

    def join(self, last: Tensor, fields: Tensor, counts: Tensor, other: Tensor) -> Tensor:
        """Eq. 1. Each example has `counts` of the profile `fields`."""
        joined = torch.cat([last, scaled_sums(fields, counts), other], dim=1)
        return self.mlp(self.dropout(joined)) * last.shape[1] ** -0.25

    def encode_replies(self, batch: Batch) -> Tensor:
        """[B, H], from the reply alone."""
        return self.read(self.reply, replies(batch))

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        scores = self.encode_contexts(batch) @ self.encode_replies(batch).T
        count = batch.wording.new_tensor(len(batch))
        if self.negatives == "paper":
            return pair_loss(scores, batch.wording, draw=self.training), count
        return batch_loss(scores, batch.wording), count

    def _utterances(self, encoder: PooledEncoder, batch: Batch, wanted: Tensor) -> Tensor:
        if not (self.training or len(wanted)):
            return self.places.weight[:0]
        words, which = each_once(batch.utterances, wanted)
        return take(self.read(encoder, words), which)
