"""One query's replies from every source, each with a first guess at its chance and the clues that correct it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from replykit.privacy.placeholders import blank, rebind, unambiguous
from replykit.suggesting.blend.recall import Ending, Recalled
from replykit.suggesting.proposer import Proposal, Request
from replykit.suggesting.trust import doubted, freshness, memory_odds, news
from replykit.text.spelling import letters, spell

CLUES = (
    # Its source.
    *("generated", "template", "pretrained", "searched"),
    # For a retrieved reply, how like this chat its own was.
    *("score", "state", "habits", "same_speaker", "same_last_turn", "same_last_reply"),
    # And how well it suits this chat.
    *("ranked", "missing_words"),
    # The reply itself, and against this chat.
    *("log_chance", "length", "worth", "said_before", "just_said", "latest_words", "chat_words"),
    # How much of each source's probability lies near it.
    *("near_generated", "near_searched", "near_habits", "near_templates"),
    *("at_generated", "at_searched", "at_habits", "at_templates"),
)
_TEMPLATE_ODDS = 0.15
_FEW_WORDS = 5.0
_FEW_REPLIES = 3
_EARLIER_REPLIES = 30


@dataclass(frozen=True)
class Pool:
    proposals: list[Proposal]  # with the first guesses
    clues: NDArray[np.float32]  # [proposals, CLUES], each of about unit size


class Gathering:
    """It begins with the retrieved replies, which are ready before the networks have written theirs."""

    def __init__(self, request: Request, recalled: Recalled, rarity: NDArray[np.float32], role: str) -> None:
        self._request, self._rarity, context = request, rarity, request.context
        turns = [spell(blank(text)) for _, text in context.turns]
        self._latest = "".join(turns[-2:])
        self._held = "".join([*turns, *(spell(blank(value)) for value in context.profile.values())])
        mine = [turn for turn, (who, _) in zip(turns, context.turns, strict=True) if who == role]
        self._mine = mine[-_EARLIER_REPLIES:] or [""]

        own, replies = unambiguous(context.placeholders()), recalled.replies
        fresh = freshness(request.matches) * np.array([past.remembered for past in replies])
        likeness = 3 * recalled.score + 3 * recalled.state + 6 * recalled.habits
        first = memory_odds(request.matches) * _softmax(likeness + fresh)
        if request.typed:  # the retrieved replies all begin so, and the others' chances must take that as given too
            first *= len(first) / (len(first) + _FEW_REPLIES)
        pairs = zip(replies, first.tolist(), strict=True)
        self._retrieved = [Proposal(rebind(past.text, own), chance, "retrieved") for past, chance in pairs]
        self._spelled = _spelled(self._retrieved)
        self._masses = (
            _softmax(5 * recalled.score) * recalled.searched,
            _softmax(6 * recalled.state + 8 * recalled.habits),
        )

        before, ending = [past.before for past in replies], Ending.of(context.turns, role)
        missing = np.subtract(*_rare_words([past.borrowed for past in replies], rarity, self._held))
        (weight,) = _rare_words(self._spelled, rarity)
        clues = [
            2.0 * recalled.searched,
            10 * recalled.score,
            5 * recalled.state,
            10 * recalled.habits,
            2.0 * np.array([past.speaker == ending.speaker for past in before]),
            4 * _likeness([ending.turn], [past.turn for past in before])[0],
            4 * _likeness([ending.reply], [past.reply for past in before])[0],
            recalled.ranked,
            8 * missing / (weight + _FEW_WORDS),
        ]
        # Centred, so that they move chance among the retrieved replies and not between sources.
        self._clues = np.array(clues)
        self._clues -= self._clues.sum(1, keepdims=True) / max(len(replies), 1)

    def pool(self, generated: list[Proposal], templates: list[Proposal], pretrained: list[Proposal]) -> Pool:
        matches, retrieved = self._request.matches, len(self._retrieved)
        if self._request.typed:
            generated, templates = _given(generated), _given(templates)
        others = [
            *doubted(generated, matches),
            *(one._replace(probability=_TEMPLATE_ODDS * one.probability) for one in templates),
            *pretrained,
        ]
        if not (pool := self._retrieved + others):
            return Pool([], np.empty((0, len(CLUES)), np.float32))
        source = np.arange(4).repeat([retrieved, len(generated), len(templates), len(pretrained)])
        _, chances, _, worths = zip(*pool, strict=True)
        chance, spelled = np.array(chances), self._spelled + _spelled(others)
        weight, latest_words, chat_words = _rare_words(spelled, self._rarity, self._latest, self._held)
        weight = weight + _FEW_WORDS
        said, alike = _likeness(spelled, self._mine), _likeness(spelled, spelled)

        masses = np.zeros((len(pool), 4))
        masses[:, 0] = chance * ((source == 1) | (source == 3))
        masses[:retrieved, 1], masses[:retrieved, 2] = self._masses
        masses[:, 3] = chance * (source == 2)
        masses /= masses.sum(0) + 1e-300
        log_chance = np.log(chance + 1e-300)
        log_chance -= (np.bincount(source, log_chance) / np.maximum(np.bincount(source), 1))[source]

        clues = [
            *(2.0 * (source == number) for number in (1, 2, 3)),
            *np.concatenate([self._clues, np.zeros((len(self._clues), len(others)))], axis=1),
            log_chance.clip(-3, 3),
            2 * np.log1p(list(map(len, spelled))),
            2 * np.minimum(worths, 1),
            4 * said.max(1),
            4 * said[:, -1],
            5 * latest_words / weight,
            4 * chat_words / weight,
            *(1.5 * np.log(alike @ masses + 0.01)).T,
            *np.log(np.square(np.square(alike)) @ masses + 0.01).T,
        ]
        stacked = np.array(clues, np.float32).T
        # The networks, and the weights of these clues, know nothing of a topic that came in after training.
        return Pool(pool, (stacked - stacked.mean(0)) * (1 - news(matches)))


def _spelled(proposals: list[Proposal]) -> list[str]:
    return [spell(blank(proposal.text)) for proposal in proposals]


def _rare_words(wordings: Sequence[str], rarity: NDArray[np.float32], *held: str) -> list[NDArray]:
    """For each wording, the weight of its words, and then of those that are among each of `held`."""
    words = letters("".join(wordings))
    owners, weights = np.arange(len(wordings)).repeat(list(map(len, wordings))), rarity[words]
    parts = [weights]
    for text in held:
        known = np.sort(letters(text))
        parts.append(weights * (known.searchsorted(words) < known.searchsorted(words, "right")))
    return [np.bincount(owners, part, len(wordings)) for part in parts]


def _given(proposals: list[Proposal]) -> list[Proposal]:
    total = sum(proposal.probability for proposal in proposals) or 1
    return [proposal._replace(probability=proposal.probability / total) for proposal in proposals]


def _likeness(first: Sequence[str], second: Sequence[str]) -> NDArray[np.float32]:
    return cdist(first, second, scorer=Levenshtein.normalized_similarity, dtype=np.float32)


def _softmax(logits: NDArray) -> NDArray:
    weights = np.exp(logits - logits.max(initial=0))
    return weights / weights.sum()
