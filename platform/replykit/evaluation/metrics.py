"""The figures. docs/results.md defines them."""

from collections.abc import Sequence
from statistics import fmean

from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import Tokenizer
from sacrebleu import BLEU

from replykit.text.words import words


class _Words(Tokenizer):
    """rouge-score's own tokenizer drops everything but ASCII."""

    def tokenize(self, text: str) -> list[str]:
        return text.split()


def score(replies: Sequence[str], suggestions: Sequence[Sequence[str]]) -> dict[str, float]:
    """Percentages, from each real reply and what was suggested for it, best first."""
    sent = list(map(words, replies))
    shown = [list(map(words, texts)) for texts in suggestions]
    edits = [[Levenshtein.distance(reply, text) for text in texts] for reply, texts in zip(sent, shown, strict=True)]
    turns = list(zip(map(len, sent), edits, strict=True))
    figures = {}
    for k in (1, 4):
        typed = sum(min([length, *distances[:k]]) for length, distances in turns)
        figures[f"saved@{k}"] = 100 * (1 - typed / sum(length for length, _ in turns))
        figures[f"match@{k}"] = 100 * fmean(any(3 * d <= length for d in distances[:k]) for length, distances in turns)
    references = [" ".join(reply) for reply in sent]
    firsts = [" ".join(texts[0]) if texts else "" for texts in shown]
    figures["bleu"] = BLEU(tokenize="none", force=True).corpus_score(firsts, [references]).score
    rouge = list(map(RougeScorer(["rouge1", "rougeL"], tokenizer=_Words()).score, references, firsts))
    return figures | {name: 100 * fmean(row[name].fmeasure for row in rouge) for name in ("rouge1", "rougeL")}
