"""The hierarchical Bi-LSTM: words make utterances, and utterances make a conversation."""

import torch
from torch import Tensor, nn

from replykit.features.batch import PLACES, Section
from replykit.layers.attention import AttentionPool, attend, pad, take, unpad
from replykit.layers.recurrent import RaggedLSTM


class Level(nn.Module):
    """A Bi-LSTM, and attention pooling over its states."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = RaggedLSTM(inputs, hidden, bidirectional=True)
        self.merge = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.LayerNorm(hidden))
        self.pool = AttentionPool(hidden)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """[W, inputs] -> a state for each element [W, H], and one for each sequence [sequences, H]."""
        states = self.merge(self.lstm.outputs(inputs, lengths))
        return states, self.pool(states, lengths)


class ConversationEncoder(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.places = place_embedding(hidden)
        self.level = Level(hidden, hidden)
        self.project = nn.Linear(hidden, 3 * hidden, bias=False)
        self.norm = nn.LayerNorm(hidden)

    def forward(self, utterances: Tensor, context: Section) -> tuple[Tensor, Tensor]:
        """[U, H] -> each turn's state [B, N, H], and the conversation's [B, H]."""
        present = context.present
        counts = present.sum(1)
        inputs = take(utterances, unpad(context.utterances, present)) + self.places(unpad(context.places, present))
        states, pooled = self.level(inputs, counts)
        queries, keys, values = pad(self.project(states), present).chunk(3, dim=2)
        turns = pad(states, present) + attend(queries, keys, values, present)
        firsts = torch.arange(turns.shape[0], device=turns.device) * turns.shape[1]
        last = take(turns.flatten(0, 1), firsts + counts - 1)
        return turns, self.norm(last + pooled)


class LastStates(nn.Module):
    """HRED's encoder: one LSTM's last state stands for an utterance, and another's, over those, for the chat."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.over_words = RaggedLSTM(inputs, hidden, bidirectional=True)
        self.norm = nn.LayerNorm(2 * hidden)
        self.over_turns = RaggedLSTM(2 * hidden, hidden)

    def utterances(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        return self.norm(self.over_words.read(inputs, lengths)[1])

    def chats(self, turns: Tensor, counts: Tensor) -> Tensor:
        return self.over_turns.read(turns, counts)[1]


def place_embedding(hidden: int) -> nn.Embedding:
    embedding = nn.Embedding(PLACES, hidden)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding
