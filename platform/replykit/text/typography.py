"""Case and spacing, learned from the team's own replies."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from replykit.text.tokens import Piece, pieces
from replykit.text.words import is_cjk

_SENTENCE_ENDS = {"", ".", "!", "?"}
_CLOSERS = set(".,!?;:)]%”") | {"..."}
_OPENERS = set("([$“‘")
_QUOTES = ("'", '"')
_MIN_PAIR_COUNT = 2


@dataclass(frozen=True)
class Typography:
    """Each token's usual form and spacing, and the pairs of tokens that depart from it."""

    capitalises: bool
    forms: dict[str, str]
    space_before: dict[str, bool]
    space_after: dict[str, bool]
    pairs: dict[str, str]  # "new\tyork" -> " York"

    def write(self, tokens: Sequence[str], chat: Spellings) -> str:
        written = [chat.seen.get(pair) or self._after(*pair, chat) for pair in pairwise(["", *tokens])]
        for quote in filter(tokens.__contains__, _QUOTES):
            _space_quotes(written, [at for at, token in enumerate(tokens) if token == quote])
        return "".join(written).strip()

    def spellings(self, profile: Iterable[str], turns: Iterable[str]) -> Spellings:
        """How one chat writes what the team's replies do not settle."""
        forms: dict[str, str] = {}
        pairs: dict[str, str] = {}
        for texts, exact in ((turns, False), (profile, True)):
            for text in texts:
                found = pieces(text)
                cased = exact and not (text.isupper() or text.islower())
                forms |= {piece.token: piece.form for piece in found if piece.token not in self.forms}
                for first, second in pairwise(found):
                    if cased or (second.token in forms and not second.spaced):
                        pairs[f"{first.token}\t{second.token}"] = _as_written(second)
        return Spellings(forms, pairs)

    def _after(self, previous: str, token: str, chat: Spellings) -> str:
        key = f"{previous}\t{token}"
        text = chat.pairs.get(key) or self.pairs.get(key) or self._usual(previous, token, chat.forms)
        return chat.seen.setdefault((previous, token), text)

    def _usual(self, previous: str, token: str, forms: dict[str, str]) -> str:
        form = self.forms.get(token) or forms.get(token, token)
        after = self.space_after.get(previous, previous not in _OPENERS and not is_cjk(previous))
        before = self.space_before.get(token, token not in _CLOSERS and not is_cjk(token))
        spaced = (after and before) or _are_words(previous, token)
        if self.capitalises and previous in _SENTENCE_ENDS and (spaced or not previous) and form.islower():
            form = form[0].upper() + form[1:]
        return f" {form}" if spaced and previous and " " not in (previous, token) else form

    @classmethod
    def fit(cls, replies: Iterable[str], vocabulary: Container[str]) -> Typography:
        seen: Counter[tuple[str, Piece]] = Counter()
        for reply in replies:
            found = pieces(reply)
            seen.update(zip(["", *(piece.token for piece in found)], found, strict=False))
        forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
        openings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        pairs: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        before: Counter[str] = Counter()
        after: Counter[str] = Counter()
        capitals = 0
        for (previous, piece), count in seen.items():
            if piece.token not in vocabulary:
                continue
            if previous in _SENTENCE_ENDS:
                capitals += count * (piece.form[0].isupper() - piece.form[0].islower())
                # Its capital says nothing of the word, but the rest of it may: AcmeBrands.
                openings[piece.token][piece.token if piece.form[1:] == piece.token[1:] else piece.form] += count
            else:
                forms[piece.token][piece.form] += count
            if previous in vocabulary:
                pairs[previous, piece.token][_as_written(piece)] += count
                # Only a word shows which way its neighbour leans.
                vote = count if piece.spaced else -count
                before[piece.token] += vote * previous[-1].isalnum()
                after[previous] += vote * piece.token[0].isalnum()
        usual = cls(
            capitalises=capitals > 0,
            forms={token: counts.most_common(1)[0][0] for token, counts in (openings | forms).items()},
            space_before={token: votes > 0 for token, votes in before.items() if votes},
            space_after={token: votes > 0 for token, votes in after.items() if votes},
            pairs={},
        )
        for (previous, token), counts in pairs.items():
            text, count = counts.most_common(1)[0]
            default = usual._usual(previous, token, {})
            slip = previous in "!?," and default[:1] == " "  # a missed space or capital is not a style
            if count - counts[default] >= _MIN_PAIR_COUNT and not slip:
                usual.pairs[f"{previous}\t{token}"] = text
        return usual


@dataclass(frozen=True)
class Spellings:
    forms: dict[str, str]
    pairs: dict[str, str]
    seen: dict[tuple[str, str], str] = field(default_factory=dict)  # a chat's samples share most of their pairs


def _space_quotes(written: list[str], marks: list[int]) -> None:
    """Straight quotes open and close in turn. An odd one out is an apostrophe, or inches."""
    for number, at in enumerate(marks):
        if any(is_cjk(text) for text in written[max(at - 1, 0) : at + 2]):
            continue
        opens = len(marks) % 2 == 0 and number % 2 == 0
        written[at] = " " * opens + written[at].lstrip()
        if at + 1 < len(written) and (opens or written[at + 1][0].isalnum()):
            written[at + 1] = " " * (not opens) + written[at + 1].lstrip()


def _as_written(piece: Piece) -> str:
    return f" {piece.form}" if piece.spaced else piece.form


def _are_words(first: str, second: str) -> bool:
    return all(edge.isalnum() and not is_cjk(edge) for edge in (first[-1:], second[:1]))
