"""What each kind of model supplies to the suggester: a pool of replies."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from replykit.retrieval.retriever import Lookup


class Proposal(NamedTuple):
    text: str  # its placeholders are those of the chat at hand
    probability: float
    worth: float = 1.0  # as a `Candidate` has it


class Proposer(Protocol):
    source: str

    def propose(self, lookups: Sequence[Lookup]) -> list[list[Proposal]]: ...
