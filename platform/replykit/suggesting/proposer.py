"""What each kind of model supplies to the suggester: a pool of replies."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from replykit.retrieval.retriever import Lookup


class Proposal(NamedTuple):
    text: str  # its placeholders are those of the chat at hand
    probability: float
    whole: bool = True  # false if it was cut short, or has a word that the model could not spell


class Proposer(Protocol):
    source: str

    def propose(self, lookups: Sequence[Lookup]) -> list[list[Proposal]]: ...
