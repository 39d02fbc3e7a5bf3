"""word2vec on the training chats, which the DRMN paper's word embeddings start from (section 4.4).

It is skip-gram with negative sampling (Mikolov et al., 2013). Its loss depends only on how often each pair of words
lies near each other, so the chats are read once, and pairs are drawn from those counts.
"""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from torch import Tensor
from torch.nn import functional

from replykit.features.batch import UNKNOWN
from replykit.features.vocabulary import Vocabulary
from replykit.privacy.chat import Chat
from replykit.text.tokens import tokenize
from replykit.training.batching import chunks

_WINDOW = 5
_COMMON = 1e-3  # the share of the text beyond which a word is drawn less often than it occurs
_NEGATIVES = 5  # for each pair
_DRAWN = 64  # negatives in a step, which all its pairs share
_PAIRS = 2048  # in a step
_RATE = 0.01
_CHATS_AT_ONCE = 1024


def word_vectors(chats: Iterable[Chat], vocabulary: Vocabulary, size: int, seed: int) -> Tensor:
    """[tokens, size]: a unit vector for each word of the vocabulary, or zeros for one that never has a neighbour."""
    near, vectors = _neighbours(chats, vocabulary), torch.zeros(len(vocabulary.tokens), size)
    if near.nnz:
        known = torch.from_numpy(near.sum(1) > 0)
        learned = _skip_gram(near, size, seed)[known]
        # They share a large common part, which would make every word look like every other.
        vectors[known] = functional.normalize(learned - learned.mean(0), dim=1)
    return vectors


def _neighbours(chats: Iterable[Chat], vocabulary: Vocabulary) -> coo_array:
    """[tokens, tokens] how often two words share a turn's window, the nearest counting most."""
    shape = (len(vocabulary.tokens),) * 2
    counts = csr_array(shape)
    for some in chunks(chats, _CHATS_AT_ONCE):
        turns = [[vocabulary.reading(token) for token in tokenize(turn.text)] for chat in some for turn in chat.turns]
        words = np.array([word for turn in turns for word in turn], int)
        owners = np.arange(len(turns)).repeat(list(map(len, turns)))[words != UNKNOWN]
        words = words[words != UNKNOWN]
        for distance in range(1, _WINDOW + 1):
            (at,) = (owners[:-distance] == owners[distance:]).nonzero()
            counts += csr_array((np.full(len(at), _WINDOW + 1.0 - distance), (words[at], words[at + distance])), shape)
    return (counts + counts.T).tocoo()


def _skip_gram(near: coo_array, size: int, seed: int) -> Tensor:
    generator, shares = np.random.default_rng(seed), near.sum(1) / near.sum()
    kept = np.sqrt(_COMMON / np.maximum(shares, _COMMON))
    pairs, noise = (near.data * kept[near.row] * kept[near.col]).cumsum(), (shares**0.75).cumsum()

    def draw(running: np.ndarray, count: int) -> np.ndarray:
        return running.searchsorted(generator.random(count) * running[-1])

    def rows(table: Tensor, words: np.ndarray) -> Tensor:
        return table.index_select(0, torch.from_numpy(words))

    centres = torch.from_numpy(generator.normal(0, 1 / size, (len(shares), size))).float().requires_grad_()
    contexts = torch.zeros_like(centres, requires_grad=True)
    optimizer, steps = torch.optim.Adam([centres, contexts], _RATE, fused=True), 200 + len(shares) // 10
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for _ in range(steps):
        at = draw(pairs, _PAIRS)
        words = rows(centres, near.row[at])
        true, false = (words * rows(contexts, near.col[at])).sum(1), words @ rows(contexts, draw(noise, _DRAWN)).T
        (functional.softplus(-true).mean() + _NEGATIVES * functional.softplus(false).mean()).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return centres.detach()
