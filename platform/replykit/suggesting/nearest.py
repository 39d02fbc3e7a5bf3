"""`nearest`: the replies that followed the most similar histories."""

import math
from collections.abc import Sequence

from replykit.privacy.placeholders import rebind, unambiguous
from replykit.registry.bundle import Bundle
from replykit.retrieval.bm25 import Bm25
from replykit.retrieval.retriever import Lookup, Match
from replykit.suggesting.proposer import Proposal

_SHARPNESS = 5.0


class Nearest:
    source = "retrieved"

    def __init__(self, bundle: Bundle) -> None:
        self._retriever = Bm25.load(bundle.folder)
        self._neighbours = bundle.settings.decoding.neighbours

    def propose(self, lookups: Sequence[Lookup]) -> list[list[Proposal]]:
        return list(map(_proposals, lookups, self._retriever.search(lookups, self._neighbours)))


def _proposals(lookup: Lookup, matches: list[Match]) -> list[Proposal]:
    own = unambiguous(lookup.context.placeholders())
    return [
        Proposal(rebind(match.chat.as_lent(match.position).text, own), math.exp(_SHARPNESS * match.score))
        for match in matches
    ]
