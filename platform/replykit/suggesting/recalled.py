"""`drmn`: the network's distribution over replies, mixed with the replies in its memory.

Mixing whole replies is mixing next words, with each neighbour weighted by how well it fits the words so far.
"""

from collections.abc import Sequence

from replykit.registry.bundle import Bundle
from replykit.suggesting.generated import Generated
from replykit.suggesting.nearest import Nearest
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.trust import doubted, memory_odds


class Recalled:
    def __init__(self, bundle: Bundle) -> None:
        self._generated = Generated(bundle)
        self._nearest = Nearest(bundle)
        decoding = bundle.settings.decoding
        self._trust = decoding.trust if decoding.method == "sample" else 0  # the papers' beams stay the network's own

    def propose(self, requests: Sequence[Request]) -> list[list[Proposal]]:
        pools = self._generated.propose(requests)
        if not self._trust:
            return pools
        return list(map(self._mixed, requests, pools, self._nearest.propose(requests), strict=True))

    def _mixed(self, request: Request, generated: list[Proposal], recalled: list[Proposal]) -> list[Proposal]:
        odds = self._trust * memory_odds(request.matches)
        weighted = (proposal._replace(probability=odds * proposal.probability) for proposal in recalled)
        return [*doubted(generated, request.matches), *weighted]
