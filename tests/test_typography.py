import pytest
from hypothesis import given
from hypothesis import strategies as st

from replykit.text.tokens import tokenize
from replykit.text.typography import Typography

REPLIES = [
    "Hi, I'm at AcmeBrands. How may I help?",
    "It ships from New York in 3-5 days (at 10:30). A new one is new, and a new box is new!",
    'Click "Track order" on https://example.com/Orders, then wait... It costs {amount}.',
    "您好，已经帮您申请了 目前在审核中哦~",
    "亲，请打开京东APP查看订单[订单x]。",
    "Il est parti hier; comptez trois jours.",
]


def fit(replies):
    return Typography.fit(replies * 2, {token for reply in replies for token in tokenize(reply)})


def rewrite(typography, text, profile=(), turns=()):
    return typography.write(tokenize(text), typography.spellings(profile, turns))


@pytest.mark.parametrize("reply", REPLIES)
def test_the_teams_replies_are_written_back_as_they_were(reply):
    assert rewrite(fit(REPLIES), reply) == reply


def test_a_new_sentence_gets_the_usual_case_and_spacing():
    assert rewrite(fit(REPLIES), "new york , i'm at acmebrands . wait !") == "New York, I'm at AcmeBrands. Wait!"


def test_copied_words_keep_the_chats_own_spelling():
    written = rewrite(fit(REPLIES), "it is at the new box , mcallister", ["The New Box"], ["I am McAllister"])
    assert written == "It is at The New Box, McAllister"


@pytest.mark.parametrize(
    "text", ["See acme.co.uk at 5 p.m. today", "It is 'in transit,' sadly: say “yes”", 'A 32" screen', "नमस्ते जी"]
)
def test_text_unlike_any_seen_keeps_its_spacing(text):
    assert rewrite(fit(REPLIES), text) == text


def test_one_slip_of_the_shift_key_is_not_learned():
    assert rewrite(fit(["Hello there", "Hello again", "HEllo there"]), "hello again") == "Hello again"


def test_a_team_that_writes_in_lower_case_is_followed():
    assert rewrite(fit(["sure. one moment"]), "One moment. Sure") == "one moment. sure"


@given(st.lists(st.sampled_from(sorted({t for reply in REPLIES for t in tokenize(reply) if t.isalnum()})), max_size=12))
def test_words_never_run_together(tokens):
    typography = fit(REPLIES)
    written = typography.write(tokens, typography.spellings([], []))
    assert [token for token in tokenize(written) if token != " "] == tokens
