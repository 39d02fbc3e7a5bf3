"""Fitting the classifier. Only training imports this, and scikit-learn with it."""

import operator
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from replykit.issues.clustering import cluster
from replykit.issues.opening import first_turns, terms
from replykit.issues.settings import MAX_ISSUES
from replykit.privacy.chat import Chat
from replykit.privacy.lexicon import CustomerTally, Lexicon

_MAX_TERMS = 20_000
_MAX_WEIGHTS = 600_000
_ENOUGH_LABELLED = 200
_ENOUGH_SHARE = 0.1

Learned = tuple[list[str], NDArray[np.int64], NDArray[np.float32], NDArray[np.float32]]


def given_labels(chats: Sequence[Chat], min_customers: int) -> list[tuple[Chat, str]]:
    """None if there are too few to learn from. A label that few customers share may be a private subject line."""
    tally: CustomerTally[str] = CustomerTally(min_customers)
    for chat in chats:
        tally.add({chat.issue} if chat.issue else set(), chat.customer)
    kept = dict(Counter(chat.issue for chat in chats if chat.issue in tally.common).most_common(MAX_ISSUES))
    labelled = [(chat, chat.issue) for chat in chats if chat.issue and chat.issue in kept]
    return labelled if len(labelled) >= min(_ENOUGH_LABELLED, _ENOUGH_SHARE * len(chats)) else []


def found_labels(chats: Sequence[Chat], role: str, lexicon: Lexicon, count: int | None) -> list[tuple[Chat, str]]:
    return [(chat, issue) for chat, issue in zip(chats, cluster(chats, role, lexicon, count), strict=True) if issue]


def learn(labelled: Sequence[tuple[Chat, str]], role: str, min_customers: int) -> Learned:
    """The issues, the terms, a weight for each term and issue, and the biases."""
    tally: CustomerTally[int] = CustomerTally(min_customers)
    rows: list[set[int]] = []
    labels: list[str] = []
    for chat, label in labelled:
        # It is asked after each of the first turns, so it learns from each: `Hi` alone then leaves it unsure.
        openings = list(accumulate(map(terms, first_turns(chat.turns, role)), operator.or_))
        tally.add(openings[-1] if openings else set(), chat.customer)
        rows += openings
        labels += [label] * len(openings)
    if len(set(labels)) < 2 or not tally.common:
        issues = [label for label, _ in Counter(label for _, label in labelled).most_common(1)]
        return issues, np.zeros(0, np.int64), np.zeros((0, len(issues)), np.float32), np.zeros(len(issues), np.float32)
    limit = min(_MAX_TERMS, _MAX_WEIGHTS // len(set(labels)))
    counts = Counter(term for row in rows for term in row & tally.common)
    kept = sorted(sorted(counts, key=lambda term: (-counts[term], term))[:limit])
    matrix = CountVectorizer(analyzer=list, vocabulary=kept, dtype=np.float32).transform(rows)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the steps are capped on purpose
        model = LogisticRegression(alpha=0.1, max_iter=100).fit(normalize(matrix), labels)
    weights, biases = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:  # scikit-learn then keeps the second one's alone
        weights, biases = np.hstack([0 * weights, weights]), np.hstack([0 * biases, biases])
    return model.classes_.tolist(), np.array(kept), np.ascontiguousarray(weights, np.float32), biases.astype(np.float32)
