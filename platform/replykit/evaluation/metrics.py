"""The figures. docs/results.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import Tokenizer
from sacrebleu import BLEU

from replykit.evaluation.intervals import Estimate, of_sums, ratio
from replykit.text.words import words

SHOWN = 4
RATIOS = ("saved@1", "match@1", "saved@4", "match@4", "rouge1", "rougeL")
NOTHING = -1.0  # the score of a place that holds no suggestion


class _Words(Tokenizer):
    """rouge-score's own tokenizer drops everything but ASCII."""

    def tokenize(self, text: str) -> list[str]:
        return text.split()


@dataclass(frozen=True, eq=False)
class Marks:
    """How each of T turns went, in numbers alone. Every figure is worked out from these."""

    chats: NDArray[np.int64]  # [T] the number of its chat
    lengths: NDArray[np.int64]  # [T] the words that were really sent
    edits: NDArray[np.int64]  # [T, 4] from each suggestion, or the length where typing it all is less
    scores: NDArray[np.float64]  # [T, 4]
    rouge: NDArray[np.float64]  # [T, 2]
    ngrams: NDArray[np.int64]  # [T, 10] what BLEU sums

    @classmethod
    def of(
        cls,
        replies: Sequence[str],
        suggestions: Sequence[Sequence[str]],
        scores: Sequence[Sequence[float]] = (),
        chats: Sequence[int] | None = None,
    ) -> Marks:
        sent = list(map(words, replies))
        lengths = np.array(list(map(len, sent)))
        edits, chances = lengths[:, None].repeat(SHOWN, axis=1), np.full((len(sent), SHOWN), NOTHING)
        scorer, bleu = RougeScorer(["rouge1", "rougeL"], tokenizer=_Words()), BLEU(tokenize="none", force=True)
        rouge, ngrams = [], []
        for at, (reply, texts) in enumerate(zip(sent, suggestions, strict=True)):
            shown = list(map(words, texts[:SHOWN]))
            edits[at, : len(shown)] = [min(Levenshtein.distance(reply, text), len(reply)) for text in shown]
            chances[at, : len(shown)] = scores[at][:SHOWN] if scores else 0
            reference, first = " ".join(reply), " ".join(shown[0] if shown else ())
            rouge.append([found.fmeasure for found in scorer.score(reference, first).values()])
            counted = bleu.corpus_score([first], [[reference]])
            ngrams.append([*counted.counts, *counted.totals, counted.sys_len, counted.ref_len])
        owners = np.arange(len(sent)) if chats is None else np.array(chats)
        return cls(owners, lengths, edits, chances, np.array(rouge), np.array(ngrams))

    def to_json(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Marks:
        return cls(**{name: np.array(values) for name, values in stored.items()})

    def where(self, turns: NDArray[Any]) -> Marks:
        return Marks(**{name: array[turns] for name, array in vars(self).items()})

    @property
    def close(self) -> NDArray[np.bool_]:
        """[T, 4] whether each suggestion is within a third of the reply's length in edits."""
        return 3 * self.edits <= self.lengths[:, None]

    def by_chat(self, values: ArrayLike) -> NDArray[Any]:
        return np.bincount(np.unique(self.chats, return_inverse=True)[1], np.asarray(values, float))

    def sums(self, figure: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """For one of `RATIOS`, each chat's part and whole."""
        name, _, k = figure.partition("@")
        if name == "saved":
            return self.by_chat(self.lengths - self.edits[:, : int(k)].min(axis=1)), self.by_chat(self.lengths)
        parts = self.close[:, : int(k)].any(axis=1) if k else self.rouge[:, int(name == "rougeL")]
        return self.by_chat(parts), self.by_chat(np.ones(len(self.chats)))

    def value(self, figure: str) -> float:
        if figure == "bleu":
            return _bleu(self.ngrams.sum(axis=0))
        parts, wholes = self.sums(figure)
        return float(100 * parts.sum() / wholes.sum())

    def estimate(self, figure: str) -> Estimate:
        if figure == "bleu":
            return of_sums(_bleu, np.stack([self.by_chat(column) for column in self.ngrams.T], axis=1))
        return ratio(*self.sums(figure))

    def figures(self) -> dict[str, float]:
        return {figure: self.value(figure) for figure in (*RATIOS[:4], "bleu", *RATIOS[4:])}


def _bleu(sums: NDArray[Any]) -> float:
    counts = list(map(int, sums))
    return BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9], smooth_method="exp").score


def score(replies: Sequence[str], suggestions: Sequence[Sequence[str]]) -> dict[str, float]:
    """Percentages, from each real reply and what was suggested for it, best first."""
    return Marks.of(replies, suggestions).figures()
