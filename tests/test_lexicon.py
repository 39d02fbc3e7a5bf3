import pytest

from factories import conversation, redacted
from replykit.privacy.lexicon import Lexicon, own_units
from replykit.privacy.settings import PrivacySettings


def fit(conversations, **settings):
    return Lexicon.fit(redacted(conversations), "agent", PrivacySettings(**settings))


def chats(count, asked, said, **fields):
    return [conversation(f"{said}{n}", f"{asked} {n}", said, **fields) for n in range(count)]


def test_a_word_needs_several_customers():
    lexicon = fit(chats(3, "hi", "welcome") + chats(2, "hi", "zanzibar"))
    assert lexicon.allows("Welcome!")
    assert not lexicon.allows("Welcome to Zanzibar")
    assert lexicon.allows("Welcome, Zanzibar", own=own_units(["I am in zanzibar"]))


def test_one_customer_counts_once_however_often_they_write():
    assert not fit(chats(20, "hi", "zanzibar", customer_id="u1")).allows("zanzibar")


def test_copies_of_a_chat_count_once():
    assert not fit([conversation(n, "hi", "zanzibar") for n in range(20)]).allows("zanzibar")


def test_a_first_name_stays_private_however_many_have_it():
    lexicon = fit(chats(50, "I am Crystal", "Thanks Crystal, Crystal's fine") + chats(3, "hi", "Thanks Crystal"))
    assert lexicon.allows("Thanks")
    assert not lexicon.allows("Crystal")
    assert not lexicon.allows("Crystal's fine")


def test_a_chinese_name_is_private_though_its_characters_are_common():
    lexicon = fit(chats(3, "在吗", "小店明天发货，王牌产品") + chats(1, "在吗", "王小明"))
    assert lexicon.allows("明天发货")
    assert not lexicon.allows("王小明")
    assert lexicon.screen("王小明，明天发货", frozenset()) is None


def test_the_allow_list_makes_words_public():
    assert fit([], allow=("Acme Plus",)).allows("ACME plus")


def test_screening_leaves_a_blank_or_drops_the_reply():
    lexicon = fit(chats(3, "hi", "I have sent it to you"))
    assert (
        lexicon.screen("I have sent {amount#1} to Ada Lovelace.", frozenset()) == "I have sent {amount#1} to {detail}."
    )
    assert lexicon.screen("To Ada, Bruno, Chen", frozenset()) is None


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Hi David, how can I help?", "Hi {detail}, how can I help?"),
        ("Hi David how can I help?", "Hi {detail} how can I help?"),
        ("Hi Bill, how can I help?", "Hi {detail}, how can I help?"),
        ("How can I help, David?", "How can I help, {detail}?"),
        ("Your username is jdoe1", "Your username is {detail}"),
        ("王先生您好", None),
        ("Hello, How can I help?", "Hello, How can I help?"),
    ],
)
def test_a_name_that_agents_read_from_their_screen_stays_private(said, shown):
    lexicon = fit(chats(9, "anyone there", said) + chats(3, "hi", "This is how I pay the bill"))
    assert lexicon.screen(said, frozenset()) == shown


def test_a_name_or_a_code_made_of_public_words_stays_private():
    lexicon = fit(chats(3, "hi", "The bill for the price is 3 or 7, and the code is gold"))
    assert lexicon.screen("The code for Bill Price is 3 7 3 and the bill is gold_3", frozenset()) == (
        "The code for {detail} is {detail} and the bill is {detail}"
    )


def test_only_lower_case_private_words_count_as_plain():
    lexicon = Lexicon(frozenset({"you", "may", "not", "the", "in"}))
    assert lexicon.plain_words_hidden("You may not open the hatch 7 in Oslo", frozenset({"hatch"})) == 1
