"""A chat's turns and profile come again with each query, and so do the memory's favourite replies."""

from collections.abc import Callable, Iterator
from itertools import accumulate, chain

import torch
from torch import Tensor

from replykit.features.batch import Utterances
from replykit.suggesting.recent import Recent

_KEPT = 4096

Read = Callable[[Utterances], tuple[Tensor, Tensor]]  # a state for each word, and one for each utterance
_Said = tuple[int, tuple[int, ...]]  # a role and its words


def reading_once(read: Read, device: torch.device) -> Read:
    """The same as `read`, which is given only the utterances that it has not had lately."""

    def read_new(new: list[_Said]) -> Iterator[tuple[Tensor, Tensor]]:
        lengths = [len(words) for _, words in new]
        words = list(chain.from_iterable(words for _, words in new))
        roles = [role for role, words in new for _ in words]
        states, pooled = read(Utterances(*(torch.tensor(one, device=device) for one in (words, roles, lengths))))
        return zip(map(torch.clone, states.split(lengths)), map(torch.clone, pooled), strict=True)

    recent = Recent(read_new, _KEPT)

    def read_all(spoken: Utterances) -> tuple[Tensor, Tensor]:
        words, roles, lengths = spoken.words.tolist(), spoken.roles.tolist(), spoken.lengths.tolist()
        spans = zip(accumulate(lengths), lengths, strict=True)
        states, pooled = zip(*recent([(roles[end - 1], tuple(words[end - n : end])) for end, n in spans]), strict=True)
        return torch.cat(states), torch.stack(pooled)

    return read_all
