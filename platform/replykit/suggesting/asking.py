"""From a query to what a model is asked: redacted, with its issue, its templates and its similar chats."""

from collections.abc import Sequence
from dataclasses import dataclass

from replykit.catalog import model_kind
from replykit.conversations.schema import Query, Turn
from replykit.issues.classifier import IssueClassifier
from replykit.privacy.chat import Context
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.redaction import chat_id, redact_query
from replykit.registry.bundle import Bundle
from replykit.retrieval.memory import Found, Memory
from replykit.retrieval.retriever import Lookup, Match
from replykit.suggesting.proposer import Request
from replykit.suggesting.recent import Recent
from replykit.suggesting.typed import Typed, split_typed
from replykit.templates.book import TemplateBook
from replykit.templates.mined import load_mined
from replykit.templates.offer import Offer
from replykit.templates.template import Templates
from replykit.workspace import Workspace

_CHATS_KEPT = 256  # in which an agent is typing: their keystrokes share one search


@dataclass(frozen=True)
class Asked:
    query: Query
    request: Request
    values: dict[str, str]  # behind the request's placeholders. No model sees them
    issue: str | None
    book: Templates
    degraded: str | None


class Asker:
    def __init__(self, bundle: Bundle, lexicon: Lexicon, workspace: Workspace | None) -> None:
        self.mined = load_mined(bundle.folder)
        self._bundle = bundle
        self._lexicon = lexicon
        self._classifier = IssueClassifier.load(bundle.folder)
        retrieves = model_kind(bundle.model).retrieves
        self._memory = Memory(bundle.folder, bundle.settings.retrieval) if retrieves else None
        self.archive = self._memory.archive if self._memory else None
        self._typing = Recent(self._search, _CHATS_KEPT)
        issues = self._classifier.issues if self._classifier else ()
        self._offer = Offer(self.mined, bundle.reply_role, issues, TemplateBook(workspace) if workspace else None)

    def issue_of(self, query: Query) -> str | None:
        return query.issue or self._issue(query, self._redact(query)[0])

    def ask(self, queries: Sequence[Query]) -> list[Asked]:
        redacted = list(map(self._redact, queries))
        lookups = [Lookup(context, chat_id(query)) for query, (context, _, _) in zip(queries, redacted, strict=True)]
        book = self._offer.read()
        found = (self._typing if all(query.prefix for query in queries) else self._search)(lookups)
        asked = []
        for query, (context, typed, values), (matches, degraded) in zip(queries, redacted, found, strict=True):
            issue = self._issue(query, context)
            request = Request(context, matches, self._offer.for_issue(issue), typed, chat_id(query), self.archive)
            asked.append(Asked(query, request, values, issue, book, degraded))
        return asked

    def _search(self, lookups: Sequence[Lookup]) -> list[tuple[list[Match], str | None]]:
        settings = self._bundle.settings
        wanted = max(settings.memory.top_k, settings.decoding.neighbours)
        found = self._memory.find(lookups, wanted) if self._memory else Found([[] for _ in lookups])
        return [(matches, found.degraded) for matches in found.matches]

    def _issue(self, query: Query, context: Context) -> str | None:
        return query.issue or self._bundle.issue or (self._classifier.predict(context) if self._classifier else None)

    def _redact(self, query: Query) -> tuple[Context, Typed, dict[str, str]]:
        """What has been typed is redacted as one more turn, so that its values are the chat's."""
        prefix = query.prefix or ""
        head = split_typed(prefix)[0].strip()
        turns = [*query.turns, Turn(role=self._bundle.reply_role, text=head)] if head else query.turns
        privacy = self._bundle.settings.privacy
        context, values = redact_query(query.model_copy(update={"turns": turns}), privacy, self._lexicon.values)
        if head and context.turns:
            context, head = Context(context.turns[:-1], context.profile), context.turns[-1].text
        return context, Typed.of(prefix, head, values), values
