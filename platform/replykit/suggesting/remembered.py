"""What DRMN attends to in its memory (the paper's Figure 4)."""

from itertools import groupby
from typing import NamedTuple

import torch

from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.features.batch import END
from replykit.features.example import Example
from replykit.features.featurizer import Featurizer
from replykit.models.drmn import Drmn
from replykit.privacy.placeholders import blank
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.by_torch import load_network


class ReadTurn(NamedTuple):
    role: str
    rank: int  # of its conversation, from 0 for the most similar
    tokens: list[str]  # a word that is not public, nor in the chat at hand, is `<unk>`
    weights: list[float]  # what they lack of 1 went to the turn's end mark


@torch.inference_mode()
def memory_attention(bundle: Bundle, example: Example) -> list[ReadTurn]:
    """The turns of the example's memory, the most similar conversation's first."""
    kind = model_kind(bundle.model)
    featurizer = Featurizer.load(bundle.folder) if kind.network else None
    network = load_network(bundle, bundle.model, WEIGHTS, featurizer) if featurizer else None
    if not (featurizer and isinstance(network, Drmn) and network.memory):
        raise ReplykitError(f"{bundle.model} has no reading memory. Use drmn.")
    features = featurizer.features([example])
    memory, vocabulary = features.batch.memory, featurizer.vocabulary
    tokens = [*vocabulary.tokens[: vocabulary.writable], *map(blank, features.copyable[0])]
    weights = network.memory_attention(features.batch)
    words = zip(*(rows[0].tolist() for rows in (memory.slots, memory.ids, weights)), strict=True)
    roles = [turn.role for neighbour in reversed(example.memory) for turn in neighbour.turns]
    turns = []
    for slot, group in groupby(words, key=lambda word: word[0]):
        read = [(tokens[number], weight) for _, number, weight in group if number != END]
        turns.append(ReadTurn(roles[slot], int(memory.ranks[0, slot]), [t for t, _ in read], [w for _, w in read]))
    return sorted(turns, key=lambda turn: turn.rank)
