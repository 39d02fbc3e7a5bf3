"""The suggester seam. Evaluation, the command line, Python callers and the endpoint all answer through it."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pydantic import ValidationError

from replykit.catalog import model_kind
from replykit.conversations.schema import Answer, Query, Suggestion
from replykit.decoding.choice import choose
from replykit.errors import ReplykitError
from replykit.privacy.lexicon import Lexicon
from replykit.registry.bundle import Bundle
from replykit.suggesting.approved import Approved
from replykit.suggesting.asking import Asked, Asker
from replykit.suggesting.calibration import Calibration, Familiarity, evidence
from replykit.suggesting.latest import latest_turns
from replykit.suggesting.origins import origins
from replykit.suggesting.proposer import Proposal, Proposer
from replykit.suggesting.showing import candidates
from replykit.suggesting.stock import Stock, is_silent
from replykit.text.spelling import spell
from replykit.training.batching import chunks
from replykit.validation import explain
from replykit.workspace import Workspace

BATCH = 16


class Chosen(NamedTuple):
    text: str
    proposal: Proposal
    evidence: list[float]  # for its score


class Suggester:
    """One version of one model. It keeps nothing of a query that another's answer could depend on."""

    def __init__(self, bundle: Bundle, version: str = "", workspace: Workspace | None = None) -> None:
        """With a `workspace`, it follows the team's decisions on templates."""
        self.bundle = bundle
        self.version = version
        self.lexicon = Lexicon.load(bundle.folder)
        self.asker = Asker(bundle, self.lexicon, workspace)
        self.proposer: Proposer = resolve_name(model_kind(bundle.model).proposer)(bundle)
        self._approved = Approved(self.asker.mined, bundle.reply_role)
        self._stock = Stock.load(bundle.folder)
        self._calibration = Calibration.load(bundle.folder)

    def suggest(self, query: Query | Mapping[str, Any]) -> Answer:
        return next(self.suggest_all([query]))

    def suggest_all(self, queries: Iterable[Query | Mapping[str, Any]]) -> Iterator[Answer]:
        """The same answers as `suggest` gives, in order, and sooner."""
        for batch in chunks(map(_checked, queries), BATCH):
            asked = self.asker.ask(batch)
            yield from map(self._answer, asked, self.proposer.propose([one.request for one in asked]), strict=True)

    def warm(self) -> None:
        """Spend a few seconds so that the answers to come are quicker. It changes none of them."""
        if warm := getattr(self.proposer, "warm", None):
            warm(self.asker.archive)

    def issue_of(self, query: Query) -> str | None:
        """The query's own issue, or else what the customer's first words suggest."""
        return self.asker.issue_of(query)

    def choose(self, asked: Asked, pool: list[Proposal]) -> list[Chosen]:
        """The replies to show, from the model's pool and the team's approved templates."""
        request, role = asked.request, self.bundle.reply_role
        if not (request.context.turns or request.typed) and self._stock.greetings:
            pool = [Proposal(text, count, "frequent") for text, count in self._stock.greetings]
        if self._is_silent(asked) is not None and not request.typed:  # the times decide on the check-in
            pool = [proposal for proposal in pool if not self._stock.is_check_in(proposal.text)]
        mass = sum(proposal.probability for proposal in pool)
        pool = [*pool, *self._approved.propose(request.templates, request.context, mass)]
        options = candidates(pool, asked, self.lexicon, role)
        familiarity = Familiarity.of(request, self.lexicon, role)
        chosen = []
        for rank, pick in enumerate(choose(options, asked.query.k)):
            shown = options[pick.at].shown
            chosen.append(Chosen(shown, pool[pick.at], evidence(pick, rank, len(spell(shown)), familiarity)))
        return chosen

    def _answer(self, asked: Asked, pool: list[Proposal]) -> Answer:
        query = asked.query
        suggestions = self._check_in(asked) + [
            Suggestion(
                text=text,
                score=round(self._calibration.chance(found), 3),
                source=proposal.source,
                origins=origins(proposal.text, asked.request, self.lexicon) if query.explain else None,
            )
            for text, proposal, found in self.choose(asked, pool)
        ]
        threshold = self.bundle.settings.decoding.threshold if query.threshold is None else query.threshold
        return Answer(
            id=uuid.uuid4().hex,
            model=self.bundle.name,
            version=self.version,
            suggestions=[suggestion for suggestion in suggestions if suggestion.score >= threshold][: query.k],
            issue=asked.issue,
            degraded=asked.degraded,
        )

    def _is_silent(self, asked: Asked) -> bool | None:
        return is_silent(asked.query, self.bundle.reply_role, self.bundle.settings.decoding.idle_seconds)

    def _check_in(self, asked: Asked) -> list[Suggestion]:
        if not self._is_silent(asked) or self._stock.is_check_in(last := asked.query.turns[-1].text):
            return []
        approved = (one.text for one in asked.request.templates if one.status == "approved")
        text = next(filter(self._stock.is_check_in, approved), self._stock.check_in(last))
        open_lexicon = Lexicon(frozenset(), enforced=False)  # the built-in wording may be new to this team
        [option] = candidates([Proposal(text, 1, "idle")], asked, open_lexicon, self.bundle.reply_role)
        score = round(self._stock.check_in_chance, 3)
        return [Suggestion(text=option.shown, score=score, source="idle")] if option.shown else []


def _checked(query: Query | Mapping[str, Any]) -> Query:
    try:
        return latest_turns(Query.model_validate(query))
    except ValidationError as error:
        raise ReplykitError(f"Bad query: {explain(error)}.") from None
