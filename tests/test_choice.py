import pytest
from hypothesis import given
from hypothesis import strategies as st

from replykit.decoding import choice
from replykit.decoding.choice import Candidate
from replykit.text.words import words


def choose(pool, k):
    return [(pool[at].shown, share) for at, share, *_ in choice.choose(pool, k)]


def pool(chances):
    return [Candidate(text, chance, text) for text, chance in chances.items()]


def test_a_different_reply_beats_a_likelier_near_copy():
    chances = {"I will check your order now": 0.4, "I will check your order today": 0.3, "What is your name": 0.25}
    picks = choose(pool(chances | {"Bye": 0.05}), 2)
    assert picks == [("I will check your order now", pytest.approx(0.7)), ("What is your name", pytest.approx(0.25))]


def test_the_same_words_are_shown_once_in_their_usual_form():
    assert choose(pool({"thank you": 0.3, "Thank you!": 0.7}), 4) == [("Thank you!", 1.0)]


def test_a_reply_that_cannot_be_shown_still_votes():
    hidden = Candidate("Your parcel is with Ada", 0.8, "")
    picks = choose([hidden, *pool({"Anything else today": 0.11, "Your parcel is with us": 0.09})], 4)
    assert [text for text, _ in picks] == ["Your parcel is with us", "Anything else today"]


def test_a_splice_of_two_replies_wins_unless_it_is_marked_down():
    replies = pool({"thanks for being a member": 0.48, "we value your gold membership": 0.48})
    splice = Candidate("thanks for your gold membership", 0.04, "thanks for your gold membership")
    assert choose([*replies, splice], 1)[0][0] == splice.text
    assert choose([*replies, splice._replace(worth=0.4)], 1)[0][0] == replies[1].text


@given(st.dictionaries(st.text("ab .", max_size=9), st.floats(0.01, 1), max_size=12), st.integers(1, 5))
def test_it_gives_as_many_distinct_replies_as_it_can(chances, k):
    picks = choose(pool(chances), k)
    distinct = {tuple(words(text)) for text in chances} - {()}
    assert len({tuple(words(text)) for text, _ in picks}) == len(picks) == min(k, len(distinct))
    assert all(text in chances and 0 < score < 1.001 for text, score in picks)
