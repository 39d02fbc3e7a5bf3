"""Which of a pool's replies may be shown, and as what."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from replykit.decoding.choice import Candidate
from replykit.privacy.lexicon import Lexicon, own_units
from replykit.privacy.placeholders import blank, fill
from replykit.suggesting.asking import Asked
from replykit.suggesting.proposer import Proposal
from replykit.suggesting.typed import continuing, split_typed
from replykit.templates.template import Templates
from replykit.text.spelling import spell

_SCREENED_WORTH = 0.25
_MAX_PLAIN_BLANKS = 2  # with more, the agent cannot tell what it was to say
_REPEAT = 0.85


def candidates(pool: Sequence[Proposal], asked: Asked, lexicon: Lexicon, role: str) -> list[Candidate]:
    """One for each proposal. One that does not go on from the prefix has no probability left."""
    context, typed, prefix = asked.request.context, asked.request.typed, asked.query.prefix or ""
    own = own_units([*context.texts(), typed.head + typed.begun])
    approved, retired = _decided(asked.book)
    just_said = "" if typed else next((spell(text) for who, text in reversed(context.turns) if who == role), "")
    head = " ".join(split_typed(prefix)[0].split())

    def written(text: str) -> str:
        if head and text.startswith(start := typed.head.rstrip()):  # a value keeps the form that it was typed in
            return continuing(prefix, head + fill(text[len(start) :], asked.values))
        return continuing(prefix, fill(text, asked.values)) if prefix else fill(text, asked.values)

    found = []
    for text, probability, _, worth in pool:
        said = written(text)
        if not (worth and said):  # it cannot be shown, and so needs no screening
            found.append(Candidate(said, probability * bool(said), "", 0))
            continue
        plain = blank(text)
        shown = text if plain in approved else None if asked.book.approved_only else lexicon.screen(text, own)
        if shown and shown != text and lexicon.plain_words_hidden(text, own) > _MAX_PLAIN_BLANKS:
            shown = None
        if retired and spell(plain) in retired and plain not in approved:
            shown = None
        if Levenshtein.normalized_similarity(spell(text), just_said, score_cutoff=_REPEAT):
            shown = None
        worth *= 1 if shown == text else _SCREENED_WORTH
        found.append(Candidate(said, probability, said if shown == text else written(shown or ""), worth))
    return found


def _decided(book: Templates) -> tuple[frozenset[str], frozenset[str]]:
    """The texts that a person has approved, which the rule on private words spares, and the retired wordings."""
    return (
        frozenset(" ".join(one.text.split()) for one in book.entries if one.status == "approved"),
        frozenset(spell(one.text) for one in book.entries if one.status == "retired"),
    )
