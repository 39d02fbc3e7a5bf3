from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from replykit.conversations.splits import COPY, SplitKey, SplitSettings, assign_splits


def keys(count, first=0, **fields):
    return [SplitKey(f"c{n}", f"u{n}", f"f{n}", **fields) for n in range(first, first + count)]


def test_a_tenth_each_is_held_out_up_to_a_limit():
    assert Counter(assign_splits(keys(100), SplitSettings())) == {"train": 80, "dev": 10, "test": 10}
    assert Counter(assign_splits(keys(100), SplitSettings(max_chats=2))) == {"train": 96, "dev": 2, "test": 2}


def test_the_latest_chats_are_held_out():
    timed = [key._replace(started=1.0 + at) for at, key in enumerate(keys(20))]
    assert assign_splits(timed, SplitSettings()) == ["train"] * 16 + ["dev"] * 2 + ["test"] * 2


def test_given_splits_are_kept_and_only_a_missing_dev_is_made():
    given_keys = keys(50, given="train") + keys(5, 50, given="test")
    assert Counter(assign_splits(given_keys, SplitSettings())) == {"train": 45, "dev": 5, "test": 5}
    given_keys += keys(1, 55, given="dev")
    assert assign_splits(given_keys, SplitSettings()) == [key.given for key in given_keys]


def test_a_given_training_chat_that_duplicates_a_held_out_one_is_left_out():
    held_out = [SplitKey("other id", "other customer", "f0", given="dev")]
    assert assign_splits(keys(2, given="train") + held_out, SplitSettings()) == [COPY, "train", "dev"]


def test_a_handful_of_chats_all_go_to_training():
    assert set(assign_splits(keys(4), SplitSettings())) == {"train"}


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), min_size=30, max_size=80))
def test_customers_and_duplicates_stay_on_one_side_in_any_order(pairs):
    linked = [SplitKey(f"c{n}", f"u{customer}", f"f{words}") for n, (customer, words) in enumerate(pairs)]
    splits = assign_splits(linked, SplitSettings())
    for column in zip(*pairs, strict=True):
        assert len(set(zip(column, splits, strict=True))) == len(set(column))
    assert assign_splits(linked[::-1], SplitSettings()) == splits[::-1]
    assert "train" in splits
