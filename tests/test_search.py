import numpy as np
import pytest

from replykit.decoding.search import Pruning, beam_search, sample

# The next id's chances after each id. 0 starts and ends a reply. The greedy first step, 1, leads nowhere likely.
TABLE = np.array([[0, 0.6, 0.4, 0], [0.4, 0, 0.25, 0.35], [1, 0, 0, 0], [1, 0, 0, 0]])
CHANCES = {(2,): 0.4, (1,): 0.24, (1, 3): 0.21, (1, 2): 0.15}
ENDLESS = np.array([[0, 1.0, 0, 0]] * 4)


def stepper(*tables):
    def step(ids, owners, cache):
        assert owners == cache["table"].tolist()
        return np.stack(tables)[cache["table"], ids], cache

    return step, {"table": np.arange(len(tables))}


def as_dict(replies):
    return {tuple(reply.ids): reply.probability for reply in replies}


def test_beam_search_finds_what_greedy_search_misses():
    assert as_dict(beam_search(*stepper(TABLE), 1, 9)[0]) == pytest.approx({(1,): 0.24})
    assert as_dict(beam_search(*stepper(TABLE), 2, 9)[0]) == pytest.approx({(2,): 0.4, (1,): 0.24})
    assert as_dict(beam_search(*stepper(TABLE), 8, 9)[0]) == pytest.approx(CHANCES)


def test_samples_follow_the_models_chances():
    assert as_dict(sample(*stepper(TABLE), [7], 200, 1.0, 9)[0]) == pytest.approx(CHANCES, abs=0.011)


def test_a_low_temperature_is_greedy():
    assert as_dict(sample(*stepper(TABLE), [7], 16, 0.001, 9)[0]) == {(1,): 1.0}


def test_a_word_far_less_likely_than_the_best_is_not_drawn():
    assert as_dict(sample(*stepper(TABLE), [7], 150, 1.0, 9, Pruning(rarest=0.65))[0]) == pytest.approx(
        {(2,): 0.4, (1,): 0.32, (1, 3): 0.28}, abs=0.011
    )


def test_a_reply_that_never_ends_is_marked():
    assert beam_search(*stepper(ENDLESS), 2, 3) == [[([1, 1, 1], 1.0, False)]]


def test_lone_stragglers_are_left_unfinished_and_those_that_agree_are_not():
    def longest(share):
        table = np.array([[0, 1 - share, share, 0], [1, 0, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0]])
        return sample(*stepper(table), [7], 8, 1.0, 9, Pruning(stragglers=0.25))[0][-1]

    assert longest(1 / 8) == ([2, 3], 1 / 8, False)
    assert longest(2 / 8) == ([2, 3], 2 / 8, True)


@pytest.mark.parametrize("seed", range(5))
def test_the_batch_changes_nothing(seed):
    tables = np.random.default_rng(seed).dirichlet([1] * 4, (3, 4))
    alone = [sample(*stepper(table), [at], 8, 0.9, 6)[0] for at, table in enumerate(tables)]
    assert sample(*stepper(*tables), [0, 1, 2], 8, 0.9, 6) == alone
    assert all(sum(reply.probability for reply in replies) == 1 for replies in alone)
    assert beam_search(*stepper(*tables), 3, 6) == [beam_search(*stepper(table), 3, 6)[0] for table in tables]
