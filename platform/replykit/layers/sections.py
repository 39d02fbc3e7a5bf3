"""A batch's sections, rearranged as each architecture reads them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import torch
from torch import Tensor

from replykit.features.batch import BY_WORD, Batch, Section, Utterances
from replykit.layers.attention import unpad


@dataclass(frozen=True)
class Words:
    """Sequences of words that lie end to end."""

    words: Tensor  # [W] rows of the embedding
    roles: Tensor  # [W]
    real: Tensor  # [sequences, longest] with W true entries

    @cached_property
    def lengths(self) -> Tensor:
        return self.real.sum(1)

    @property
    def positions(self) -> Tensor:
        return unpad(torch.arange(self.real.shape[1], device=self.real.device).expand_as(self.real), self.real)


def in_a_row(spoken: Utterances, section: Section) -> Words:
    """One sequence for each example: all the section's words."""
    at = section.words[section.real]
    return Words(spoken.words[at], spoken.roles[at], section.real)


def word_places(section: Section) -> Tensor:
    """The place of each word's utterance, in the order of `in_a_row`."""
    return section.places.gather(1, section.slots)[section.real]


def last_turns(context: Section) -> Tensor:
    """[B] each example's last utterance."""
    return context.utterances.gather(1, context.present.sum(1, keepdim=True) - 1)[:, 0]


def each_once(spoken: Utterances, wanted: Tensor) -> tuple[Words, Tensor]:
    """A sequence for each distinct one of the `wanted` utterances, and which sequence each of those is."""
    used, which = wanted.unique(return_inverse=True)
    real = filled(spoken.lengths[used])
    at = (spoken.lengths.cumsum(0) - spoken.lengths)[used, None] + torch.arange(real.shape[1], device=real.device)
    at = at.masked_select(real)
    return Words(spoken.words[at], spoken.roles[at], real), which


def replies(batch: Batch) -> Words:
    words = batch.reply_words[batch.reply_real]
    return Words(words, torch.zeros_like(words), batch.reply_real)


def history(batch: Batch) -> Section:
    """For a model whose paper has no profile: its fields, as the turns that open the chat."""
    return joined(batch.profile, batch.context)


def filled(lengths: Tensor) -> Tensor:
    """[sequences, longest], true for the first `lengths` of each."""
    return torch.arange(int(lengths.max()) if len(lengths) else 0, device=lengths.device) < lengths[:, None]


def joined(first: Section, second: Section) -> Section:
    second = replace(second, slots=second.slots + first.present.shape[1])
    names = [field.name for field in fields(Section)]
    return _closed_up(Section(*(torch.cat([getattr(first, name), getattr(second, name)], dim=1) for name in names)))


def only(section: Section, kept: Tensor) -> Section:
    """The utterances where `kept` [B, N] is true."""
    real = section.real & kept.gather(1, section.slots)
    return _closed_up(replace(section, present=section.present & kept, real=real))


def _closed_up(section: Section) -> Section:
    """The same, with all padding at the end."""
    section = replace(section, slots=(section.present.cumsum(1) - 1).gather(1, section.slots))
    by_word, by_utterance = ((old, filled(old.sum(1))) for old in (section.real, section.present))
    closed = {}
    for field in fields(Section):
        old, new = by_word if field.name in BY_WORD else by_utterance
        values = getattr(section, field.name)
        closed[field.name] = values.new_zeros(new.shape).masked_scatter_(new, values[old])
    return Section(**closed)
