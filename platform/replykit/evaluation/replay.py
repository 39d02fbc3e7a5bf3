"""Judging a model by replaying real conversations through it, a reply at a time."""

from collections.abc import Callable, Sequence

from replykit.conversations.schema import Conversation
from replykit.evaluation.metrics import score
from replykit.suggesting.suggester import Suggester


def evaluate(
    suggester: Suggester,
    conversations: Sequence[Conversation],
    role: str | None = None,
    on_reply: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, float]:
    """The figures, or none if the conversations hold no reply. `role` is the model's own by default."""
    turns = [turn for chat in conversations for turn in chat.queries(role or suggester.bundle.reply_role)]
    if not turns:
        return {}
    suggestions: list[list[str]] = []
    for answer in suggester.suggest_all(query for query, _ in turns):
        suggestions.append([suggestion.text for suggestion in answer.suggestions])
        on_reply(len(suggestions), len(turns))
    return {"replies": len(turns)} | score([reply for _, reply in turns], suggestions)
