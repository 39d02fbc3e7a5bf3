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


def gather(
    request: Request,
    recalled: Recalled,
    generated: list[Proposal],
    templates: list[Proposal],
    pretrained: list[Proposal],
    rarity: NDArray[np.float32],
    role: str,
) -> Pool:
    context = request.context
    own = unambiguous(context.placeholders())
    fresh = freshness(request.matches) * np.array([past.remembered for past in recalled.replies])
    likeness = 3 * recalled.score + 3 * recalled.state + 6 * recalled.habits
    first = memory_odds(request.matches) * _softmax(likeness + fresh)
    if request.typed:  # the retrieved replies all begin so, and the others' chances must take that as given too
        first *= len(first) / (len(first) + _FEW_REPLIES)
        generated, templates = _given(generated), _given(templates)
    pool = [
        Proposal(rebind(past.text, own), p, "retrieved")
        for past, p in zip(recalled.replies, first.tolist(), strict=True)
    ]
    pool += [
        *doubted(generated, request.matches),
        *(one._replace(probability=_TEMPLATE_ODDS * one.probability) for one in templates),
        *pretrained,
    ]
    if not pool:
        return Pool([], np.empty((0, len(CLUES)), np.float32))
    sizes = [len(recalled.replies), len(generated), len(templates), len(pretrained)]
    source = np.repeat(np.arange(len(sizes)), sizes)
    chance = np.array([proposal.probability for proposal in pool])
    spelled = [spell(blank(proposal.text)) for proposal in pool]

    def retrieved(values: NDArray | Sequence[float]) -> NDArray:
        """Centred, so that it moves chance among the retrieved replies and not between sources."""
        found = np.zeros(len(pool))
        theirs = found[: sizes[0]]
        theirs[:] = values
        theirs -= theirs.sum() / max(sizes[0], 1)
        return found

    turns = [spell(blank(text)) for _, text in context.turns]
    held = "".join([*turns, *(spell(blank(value)) for value in context.profile.values())])
    mine = [turn for turn, (who, _) in zip(turns, context.turns, strict=True) if who == role][-_EARLIER_REPLIES:]
    weight, latest_words, chat_words = _rare_words(spelled, rarity, "".join(turns[-2:]), held)
    weight = weight + _FEW_WORDS
    missing = np.subtract(*_rare_words([past.borrowed for past in recalled.replies], rarity, held))
    said = _likeness(spelled, mine or [""])
    before, ending = [past.before for past in recalled.replies], Ending.of(context.turns, role)

    masses = np.zeros((len(pool), 4))
    masses[:, 0] = chance * ((source == 1) | (source == 3))
    masses[: sizes[0], 1] = _softmax(5 * recalled.score) * recalled.searched
    masses[: sizes[0], 2] = _softmax(6 * recalled.state + 8 * recalled.habits)
    masses[:, 3] = chance * (source == 2)
    masses /= masses.sum(0) + 1e-300
    alike = _likeness(spelled, spelled)
    log_chance = np.log(chance + 1e-300)
    log_chance -= (np.bincount(source, log_chance) / np.maximum(np.bincount(source), 1))[source]

    clues = [
        *(2.0 * (source == number) for number in (1, 2, 3)),
        2 * retrieved(recalled.searched),
        10 * retrieved(recalled.score),
        5 * retrieved(recalled.state),
        10 * retrieved(recalled.habits),
        2 * retrieved([past.speaker == ending.speaker for past in before]),
        4 * retrieved(_likeness([ending.turn], [past.turn for past in before])[0]),
        4 * retrieved(_likeness([ending.reply], [past.reply for past in before])[0]),
        retrieved(recalled.ranked),
        8 * retrieved(missing / weight[: sizes[0]]),
        log_chance.clip(-3, 3),
        2 * np.log1p(list(map(len, spelled))),
        2 * np.array([min(proposal.worth, 1) for proposal in pool]),
        4 * said.max(1),
        4 * said[:, -1],
        5 * latest_words / weight,
        4 * chat_words / weight,
        *(1.5 * np.log(alike @ masses + 0.01)).T,
        *np.log(np.square(np.square(alike)) @ masses + 0.01).T,
    ]
    stacked = np.stack(clues, axis=1, dtype=np.float32)
    # The networks, and the weights of these clues, know nothing of a topic that came in after training.
    return Pool(pool, (stacked - stacked.mean(0)) * (1 - news(request.matches)))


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
