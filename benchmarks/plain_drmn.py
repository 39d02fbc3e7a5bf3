"""DRMN as it is usually written in PyTorch: padded, in fp32, with every example encoded on its own.

It has the product's parameters and reads the product's features, so only the way of computing differs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from replykit.features.batch import END, Batch, Section
from replykit.layers.attention import masked_softmax, pad, take
from replykit.layers.grid import Grid
from replykit.layers.pointer import Source
from replykit.layers.sections import filled
from replykit.models.drmn import Drmn


class PlainDrmn(Drmn):
    dropout_layer = nn.Dropout

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        assert self.memory
        context, memory = batch.context, batch.memory
        words, utterances = self._read(batch, context)
        rows = torch.arange(context.present.numel(), device=words.device).view_as(context.present)
        turns, summary = self.conversation_layer(
            utterances.flatten(0, 1), Section(**vars(context) | {"utterances": rows})
        )
        field_words, fields = self._read(batch, batch.profile)
        summary = summary + self.profile_pool(fields[batch.profile.present], batch.profile.present.sum(1))
        marks = self.memory.places(memory.places) + self.memory.closeness(memory.scores[..., None])
        sources = [
            _source(context, words, turns),
            _source(batch.profile, field_words, fields),
            _source(memory, self._read(batch, memory)[0], marks),
        ]
        remembered = self.memory.reader(utterances[context.places == 1], sources[2].states, memory)
        summary = self.dropout(summary + remembered)

        hidden, cell = self.bridge(summary).chunk(2, dim=1)
        earlier, previous = (functional.pad(batch.reply, (back, 0), value=END)[:, :-back] for back in (2, 1))
        summaries = summary[:, None].expand(-1, previous.shape[1], -1)
        inputs = torch.cat([self.words(batch.readings.gather(1, previous)), summaries], dim=2)
        states = self.decoder.lstm(inputs.transpose(0, 1), (hidden.tanh()[None], cell.contiguous()[None]))[0]
        prediction = self.pointer(
            self.dropout(states.transpose(0, 1).flatten(0, 1)),
            (earlier.reshape(-1, 1), previous.reshape(-1, 1)),
            Grid(torch.ones_like(batch.reply_real), batch.reply.numel()),
            self.pointer.over(summary, sources),
            self.words.weight,
        )
        chances = prediction.distribution(batch.readings.shape[1]).gather(1, batch.reply.reshape(-1, 1))
        return -((chances[:, 0] + 1e-12).log() * batch.reply_real.flatten()).sum(), batch.reply_real.sum()

    def _read(self, batch: Batch, section: Section) -> tuple[Tensor, Tensor]:
        """The section's real words [W, H], and its utterances [B, N, H]."""
        spoken, level = batch.utterances, self.utterance_layer
        if not section.present.any():
            size = level.merge[0].out_features
            return section.scores.new_zeros(0, size), section.scores.new_zeros(*section.present.shape, size)
        real = filled((spoken.lengths[section.utterances] * section.present).flatten())
        at = pad(section.words[section.real][:, None], real)[..., 0]  # [B * N, longest]
        inputs = torch.cat([self.words(spoken.words[at]), self.roles(spoken.roles[at])], dim=2)
        # Packing is slower on a CPU than reading the padding, so the plain way is the quicker one.
        states = level.merge(level.lstm.lstm(inputs.transpose(0, 1))[0].transpose(0, 1))
        weights = masked_softmax(level.pool.score(states)[..., 0], real)
        return states[real], self.dropout((weights[:, None] @ states).view(*section.present.shape, -1))


def _source(section: Section, words: Tensor, utterances: Tensor) -> Source:
    first = torch.arange(len(utterances), device=words.device)[:, None] * utterances.shape[1]
    states = pad(words, section.real) + take(utterances.flatten(0, 1), first + section.slots)
    return Source(states, section.ids, section.real)
