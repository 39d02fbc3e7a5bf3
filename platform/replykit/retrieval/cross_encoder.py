"""The DRMN paper's reranker (section 3.2.1): RoBERTa reads two histories, and a dense layer and softmax judge them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from replykit.errors import ReplykitError
from replykit.privacy.chat import Chat, Context
from replykit.privacy.placeholders import blank
from replykit.retrieval.bm25 import Bm25
from replykit.retrieval.lessons import TOO_FEW, Lesson, lessons
from replykit.retrieval.reranking import Estimate, Progress
from replykit.retrieval.retriever import Match
from replykit.retrieval.settings import RetrievalSettings
from replykit.retrieval.transformer import LETTERS_PER_TOKEN, Tokens, Transformer, seconds
from replykit.workspace import read_stored, write_stored

FORMAT = 1
_FILE = "reranker.json"
_TURNS = 12
_BATCH = 16
_RATE = 4e-5
_GAP = 0.2  # between the closeness of a similar pair's replies and a dissimilar pair's
_MARKS = 4  # the tokenizer's own tokens in a pair


class _Pair(NamedTuple):
    asked: Context
    found: Match
    lead: float  # of its BM25 score over the mean of its query's pairs
    similar: bool


class CrossEncoder:
    """BM25's score is added to the logit, so the network learns only what BM25 misses, and needs few pairs."""

    def __init__(self, folder: Path, settings: RetrievalSettings) -> None:
        self._network = Transformer(folder, AutoModelForSequenceClassification)
        self._tokens = settings.history_tokens
        self._prior = read_stored(folder / _FILE, FORMAT)["bm25_weight"]

    def scores(self, contexts: Sequence[Context], candidates: Sequence[Sequence[Match]]) -> list[NDArray]:
        pairs = [(asked, one) for asked, found in zip(contexts, candidates, strict=True) for one in found]
        odds = _log_odds(self._network, _tokenize(self._network, pairs, self._tokens))
        odds += self._prior * np.array([one.score for _, one in pairs])
        return np.split(odds, np.cumsum(list(map(len, candidates)))[:-1])

    @classmethod
    def fit(
        cls, pretrained: Path, index: Bm25, settings: RetrievalSettings, folder: Path
    ) -> Iterator[Estimate | Progress]:
        torch.manual_seed(0)
        network = Transformer(
            pretrained, AutoModelForSequenceClassification, settings.layers, num_labels=2, ignore_mismatched_sizes=True
        )
        random = np.random.default_rng(0)
        taught = (_pairs(lesson, random) for lesson in lessons(index, settings.candidates))
        pairs = list(islice(chain.from_iterable(taught), settings.pairs))
        if not pairs:
            raise ReplykitError(TOO_FEW)
        leads, labels = [pair.lead for pair in pairs], [pair.similar for pair in pairs]
        prior = float(LogisticRegression(alpha=0.01).fit(np.array(leads)[:, None], labels).coef_[0, 0])
        rows = _tokenize(network, [(pair.asked, pair.found) for pair in pairs], settings.history_tokens)
        steps = _fine_tune(network, rows, prior * torch.tensor(leads), torch.tensor(labels).long())
        first, trial = next(steps), rows[:_BATCH]  # the first step is slow, so the second is timed
        fitting = seconds(lambda: next(steps, None)) * first.total
        yield Estimate(fitting, seconds(lambda: _log_odds(network, trial)) / len(trial) * settings.candidates)
        yield from steps
        network.save(folder)
        write_stored(folder / _FILE, FORMAT, {"bm25_weight": prior})

    @classmethod
    def revise(cls, folder: Path, chats: Iterable[Chat], settings: RetrievalSettings) -> None:
        """It keeps nothing for each chat."""


def _pairs(lesson: Lesson, random: np.random.Generator) -> list[_Pair]:
    """The candidate with the closest reply is similar, and one whose reply is clearly further is not."""
    best = int(lesson.closeness.argmax())
    worse = np.flatnonzero(lesson.closeness <= lesson.closeness[best] - _GAP)
    if not len(worse):
        return []
    similar, other = lesson.candidates[best], lesson.candidates[random.choice(worse)]
    lead = (similar.score - other.score) / 2
    return [_Pair(lesson.context, similar, lead, True), _Pair(lesson.context, other, -lead, False)]


def _fine_tune(
    network: Transformer, rows: list[Tokens], offsets: torch.Tensor, labels: torch.Tensor
) -> Iterator[Progress]:
    model, starts = network.model, range(0, len(rows), _BATCH)
    # Most of the weights, and the ones that would learn a customer's rare word.
    model.get_input_embeddings().requires_grad_(False)
    learning = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(learning, _RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(starts) // 10, len(starts))
    for step, start in enumerate(starts, start=1):
        batch = slice(start, start + _BATCH)
        logits = model.train()(**network.batch(rows[batch])).logits
        logits = logits + torch.nn.functional.pad(offsets[batch, None], (1, 0)).to(network.device)
        torch.nn.functional.cross_entropy(logits, labels[batch].to(network.device)).backward()
        torch.nn.utils.clip_grad_norm_(learning, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        model.eval()
        yield Progress(step, len(starts))


def _log_odds(network: Transformer, rows: list[Tokens]) -> NDArray:
    """They order pairs as the softmax does."""
    return network.read(rows, lambda batch: network.model(**batch).logits.diff()[:, 0])


def _tokenize(network: Transformer, pairs: Sequence[tuple[Context, Match]], tokens: int) -> list[Tokens]:
    asked = [_history(context, tokens) for context, _ in pairs]
    found = [_history(match.chat.context(match.position), tokens) for _, match in pairs]
    return network.tokens(asked, found, limit=2 * tokens + _MARKS)


def _history(context: Context, tokens: int) -> str:
    """The last turn comes first, so that it is the oldest that are cut off."""
    letters = tokens * LETTERS_PER_TOKEN
    said = (f"{role}: {blank(text)[:letters]}" for role, text in reversed(context.turns[-_TURNS:]))
    return " ".join(said)[:letters] or "-"
