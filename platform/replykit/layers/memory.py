"""DRMN's Equivalent Shared Memory (section 3.2.2)."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from replykit.features.batch import Section
from replykit.layers.attention import attention_weights


class ReadingMemory(nn.Module):
    """Reads the similar conversations an utterance at a time, keeping what bears on the last turn."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.feed_forward = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))  # Eq. 9
        self.read_norm = nn.LayerNorm(hidden)
        self.update_norm = nn.LayerNorm(hidden)

    def forward(self, last_turn: Tensor, words: Tensor, memory: Section) -> Tensor:
        """[B, H] and [B, S, H] -> Y_L [B, H]."""
        return [last_turn, *(state for state, _ in self._steps(last_turn, words, memory))][-1]

    def attention(self, last_turn: Tensor, words: Tensor, memory: Section) -> Tensor:
        """Each word's weight [B, S] when its utterance was read."""
        return sum((weights for _, weights in self._steps(last_turn, words, memory)), torch.zeros_like(words[..., 0]))

    def _steps(self, state: Tensor, words: Tensor, memory: Section) -> Iterator[tuple[Tensor, Tensor]]:
        for slot in range(memory.present.shape[1]):
            read = memory.real & (memory.slots == slot)
            weights = attention_weights(state[:, None], words, read)  # Eq. 7, 8
            update = self.read_norm(state + (weights @ words)[:, 0])
            update = self.update_norm(update + self.feed_forward(update))  # Eq. 10, 11
            state = torch.where(read.sum(1, keepdim=True) > 0, update, state)
            yield state, weights[:, 0]
