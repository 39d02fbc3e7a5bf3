"""The issue of a chat, from the customer's first words (the Amazon paper's section 2)."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from replykit.issues.opening import TURNS, first_turns, terms
from replykit.privacy.chat import Chat, Context, Utterance
from replykit.privacy.lexicon import Lexicon
from replykit.workspace import read_stored, write_stored

if TYPE_CHECKING:
    from replykit.settings import Settings

FORMAT = 1
_FILE = "issues.json"
_ARRAYS = "issues.safetensors"
_MAX_CHATS = 6000
_SURE = 0.7


@dataclass(frozen=True, eq=False)
class IssueClassifier:
    """Logistic regression over hashed terms, each of which several customers have used."""

    role: str
    clustered: bool  # whether the issues were found, for want of labels
    issues: list[str]
    terms: NDArray[np.int64]  # sorted
    weights: NDArray[np.float32]  # [terms, issues]
    biases: NDArray[np.float32]

    @classmethod
    def fit(
        cls, chats: Callable[[], Iterable[Chat]], role: str, lexicon: Lexicon, settings: Settings
    ) -> IssueClassifier:
        from replykit.issues.learning import found_labels, given_labels, learn

        # A fingerprint is a hash, so this is a random sample, whatever the order. Labelled chats come first.
        sample = heapq.nsmallest(_MAX_CHATS, chats(), key=lambda chat: (not chat.issue, chat.fingerprint))
        given = given_labels(sample, settings.privacy.min_customers)
        labelled = given or found_labels(sample, role, lexicon, settings.issues.clusters)
        return cls(role, not given, *learn(labelled, role, settings.privacy.min_customers))

    def predict(self, context: Context) -> str | None:
        """None until the customer has said enough, which is by their third turn. It never changes after that."""
        return self._decide(context.turns, ended=False)

    def of_chat(self, chat: Chat) -> str | None:
        """A past chat's label or, without one, the prediction."""
        return chat.issue or self._decide(chat.turns, ended=True)

    def _decide(self, turns: Sequence[Utterance], ended: bool) -> str | None:
        said = first_turns(turns, self.role)
        if len(self.issues) < 2:
            return self.issues[0] if self.issues and said else None
        found: set[int] = set()
        for number, text in enumerate(said, 1):
            found |= terms(text)
            chances = self._chances(found)
            if chances is not None and (chances.max() >= _SURE or number == (len(said) if ended else TURNS)):
                return self.issues[chances.argmax()]
        return None

    def _chances(self, found: set[int]) -> NDArray[np.float32] | None:
        wanted = np.array(sorted(found), np.int64)
        places = np.searchsorted(self.terms, wanted) % len(self.terms)
        rows = places[self.terms[places] == wanted]
        if not len(rows):
            return None
        scores = self.weights[rows].sum(axis=0) / len(rows) ** 0.5 + self.biases
        odds = np.exp(scores - scores.max())
        return odds / odds.sum()

    def save(self, folder: Path) -> None:
        write_stored(folder / _FILE, FORMAT, {"role": self.role, "clustered": self.clustered, "issues": self.issues})
        save_file({"terms": self.terms, "weights": self.weights, "biases": self.biases}, folder / _ARRAYS)

    @classmethod
    def load(cls, folder: Path) -> IssueClassifier | None:
        """None for a bundle that was trained without one."""
        if not (folder / _FILE).exists():
            return None
        stored = read_stored(folder / _FILE, FORMAT)
        stored.update(load_file(folder / _ARRAYS))
        return cls(**stored)
