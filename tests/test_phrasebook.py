from replykit.features.batch import UNKNOWN
from replykit.features.phrasebook import Phrasebook


def test_the_phrasebook_knows_the_teams_wording_with_any_copied_word():
    phrasebook = Phrasebook.fit([[2, 3, 4, 5], [6, 3, 7], [8, UNKNOWN, 9]], writable=10)
    assert all(map(phrasebook.knows, [[2, 3, 4, 5], [8, 12, 9]]))
    assert not any(map(phrasebook.knows, [[2, 3, 7], [2, 3, 4], [9, 9, 9]]))


def test_a_short_reply_that_says_the_same_twice_is_not_and_a_long_one_may_repeat_a_phrase():
    short, long = [2, 3, 4, 2, 3], [2, 3, 4, 5, *range(10, 17), 2, 3, 4, 5]
    book = Phrasebook.fit([short, long], writable=40)
    assert (book.knows(short), book.knows(long)) == (False, True)
