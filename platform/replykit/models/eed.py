"""The Exemplar Encoder-Decoder (Pandey et al., ACL 2018).

Each of K retrieved replies, with the chat, makes an exemplar vector. The decoder writes from each, and the reply's
likelihood is their mean, weighted by how like this chat each one's own was: p(r) = sum of s_k p(r | e_k).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from replykit.features.batch import MATCHED_REPLY, Batch, Section, Sizes
from replykit.layers.attention import attention_weights, pad, take, unpad
from replykit.layers.hierarchy import LastStates
from replykit.layers.output import Spelled, Spelling, SpellingOutput
from replykit.layers.recurrent import RaggedLSTM, RecurrentDecoder
from replykit.layers.sections import each_once, history, only
from replykit.layers.steps import Cache, Steps
from replykit.models.base import Generator, WordModel
from replykit.models.settings import ModelSettings

_LEAST = 1e-30


@dataclass(frozen=True)
class Encoded:
    exemplars: Tensor  # [B, K, 2H]
    spelling: Spelling


class Eed(WordModel, Generator[Encoded]):
    def __init__(self, sizes: Sizes, settings: ModelSettings) -> None:
        super().__init__(sizes, settings, settings.dropout)
        hidden = settings.hidden
        self.sizes = sizes
        self.context_encoder = LastStates(self.spoken_size, hidden)
        self.reply_encoder = RaggedLSTM(settings.embedding, hidden)
        self.decoder = RecurrentDecoder(settings.embedding + 2 * hidden, 2 * hidden, hidden)
        self.output = SpellingOutput(hidden, settings.embedding, sizes)

    def encode(self, batch: Batch) -> tuple[Encoded, Cache]:
        spoken, turns, memory, encoder = batch.utterances, history(batch), batch.memory, self.context_encoder
        utterances = self.dropout(encoder.utterances(self.embed(spoken), spoken.lengths))
        chats = encoder.chats(take(utterances, turns.utterances[turns.present]), turns.present.sum(1))
        answers, before = only(memory, memory.places == MATCHED_REPLY), only(memory, memory.places > MATCHED_REPLY)
        found = answers.present.sum(1)
        count = max(answers.present.shape[1], 1)
        exists = torch.arange(count, device=found.device) < found[:, None]
        words, which = each_once(spoken, answers.utterances[answers.present])
        replies = pad(take(self.reply_encoder.read(self.words(words.words), words.lengths)[1], which), exists)
        theirs = encoder.chats(take(utterances, before.utterances[before.present]), _turn_counts(before, found, count))
        exists = exists | (torch.arange(count, device=found.device) == 0)  # with none found, one empty exemplar
        similarity = attention_weights(chats[:, None], theirs.unflatten(0, exists.shape), exists)[:, 0]  # s_k
        exemplars = torch.cat([chats[:, None].expand_as(replies), replies], dim=2)  # e_k
        cache = self.decoder.start(exemplars) | {
            "belief": similarity.clamp_min(_LEAST).log().masked_fill(~exists, -torch.inf),
            "chances": similarity.new_ones(*exists.shape, batch.readings.shape[1]),
        }
        return Encoded(exemplars, Spelling.of(batch.readings, self.sizes)), cache

    def decode(self, encoded: Encoded, ids: Tensor, live: Tensor, cache: Cache) -> tuple[Spelled, Cache]:
        steps, spelling, count = Steps.of(live), encoded.spelling, encoded.exemplars.shape[1]
        words = self.words(spelling.readings[steps.owners, ids]).expand(count, -1, -1)
        inputs = torch.cat([words, take(encoded.exemplars, steps.owners).transpose(0, 1)], dim=2)  # [K, R, .]
        state = {name: cache[name].transpose(0, 1).flatten(0, 1) for name in ("hidden", "cell")}
        states, state = self.decoder(inputs.flatten(0, 1), steps.lengths.repeat(count), state)
        states = self.dropout(states).unflatten(0, (count, -1))
        chances = self.output(states, self.words.weight, spelling, steps.owners)  # [K, R, ids]
        belief = _beliefs(chances, spelling.columns[steps.owners, ids], steps, cache)
        mixed = (chances * belief.softmax(1).T[..., None]).sum(0)
        last = steps.lengths.cumsum(0) - 1
        kept = {name: rows.unflatten(0, (count, -1)).transpose(0, 1) for name, rows in state.items()}
        kept |= {"belief": belief[last], "chances": chances.index_select(1, last).transpose(0, 1)}
        return Spelled(mixed, steps.owners, spelling), kept


def _turn_counts(before: Section, found: Tensor, count: int) -> Tensor:
    """How many turns each of the B * K retrieved contexts has. They lie best last."""
    first = torch.arange(len(found), device=found.device) * count
    owners = (first + found - 1)[:, None] - before.ranks
    return torch.bincount(owners[before.present], minlength=len(found) * count)


def _beliefs(chances: Tensor, columns: Tensor, steps: Steps, cache: Cache) -> Tensor:
    """[R, K]: log s_k plus the log likelihood of the words so far, which makes the mixture exact a word at a time."""
    firsts = steps.lengths.cumsum(0) - steps.lengths
    rows = torch.arange(len(columns), device=columns.device)
    foreseen = chances[:, rows - 1, columns].T
    foreseen = foreseen.index_copy(0, firsts, cache["chances"][rows[: len(firsts)], :, columns[firsts]])
    evidence = pad(foreseen.clamp_min(_LEAST).log(), steps.by_reply).cumsum(1)
    return unpad(cache["belief"][:, None] + evidence, steps.by_reply)
