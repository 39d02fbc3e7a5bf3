from factories import conversation, redacted
from replykit.privacy.lexicon import Lexicon, units
from replykit.privacy.settings import PrivacySettings


def fit(conversations, **settings):
    return Lexicon.fit(redacted(conversations), "agent", PrivacySettings(**settings))


def chats(count, asked, said, **fields):
    return [conversation(f"{said}{n}", f"{asked} {n}", said, **fields) for n in range(count)]


def test_a_word_needs_several_customers():
    lexicon = fit(chats(3, "hi", "welcome") + chats(2, "hi", "zanzibar"))
    assert lexicon.allows("Welcome!")
    assert not lexicon.allows("Welcome to Zanzibar")
    assert lexicon.allows("Welcome, Zanzibar", own=units("I am in zanzibar"))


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
