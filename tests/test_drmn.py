"""What DRMN's memory and pointer are for, shown on tasks that cannot be learned without them."""

import random
import string
from dataclasses import replace
from functools import partial

import pytest
import torch

from factories import conversation, fit_featurizer, redacted, trained_network
from replykit.decoding.search import beam_search
from replykit.features.batch import UNKNOWN
from replykit.features.example import Example, Neighbour, chat_examples
from replykit.features.phrasebook import Phrasebook
from replykit.privacy.chat import Context, Utterance
from replykit.privacy.lexicon import Lexicon
from replykit.suggesting.by_torch import stepper
from replykit.training.hardware import threads_for

COLOURS = ["red", "green", "blue", "black", "white"]
QUESTION = Utterance("customer", "Which colour is in stock?")


@torch.no_grad()
def generate(network, featurizer, example):
    features = featurizer.features([example])
    ((best,),) = beam_search(*stepper(network, features.batch)[:2], beams=1, max_words=12)
    return featurizer.write([best.ids], example, features.copyable[0])[0]


def remembering(colour):
    reply = f"We have it in {colour}."
    return Example(Context((QUESTION,)), (Neighbour((QUESTION, Utterance("agent", reply)), 1, 0.9),), reply)


@pytest.fixture(scope="module")
def featurizer():
    return fit_featurizer(
        redacted(conversation(n, f"{QUESTION.text} {n}", remembering(COLOURS[n % 5]).reply) for n in range(20))
    )


@pytest.fixture(scope="module")
def lessons():
    return [[remembering(colour)] for colour in COLOURS * 32]


def test_changing_the_memory_changes_what_is_generated(featurizer, lessons):
    network = trained_network(featurizer, lessons, epochs=6)
    assert [generate(network, featurizer, remembering(c)) for c in COLOURS] == [f"We have it in {c}." for c in COLOURS]


def test_without_the_esm_the_memory_changes_nothing(featurizer, lessons):
    network = trained_network(featurizer, lessons, "drmn-no-esm", epochs=2)
    assert len({generate(network, featurizer, remembering(colour)) for colour in COLOURS}) == 1


def test_an_unseen_word_is_copied_from_the_memory_only_if_it_is_public(featurizer, lessons):
    network = trained_network(featurizer, lessons, epochs=6)
    assert "mauve" not in generate(network, featurizer, remembering("mauve"))
    knowing = replace_lexicon(featurizer, Lexicon(featurizer.lexicon.public | {"mauve"}))
    assert generate(network, knowing, remembering("mauve")) == "We have it in mauve."


def replace_lexicon(featurizer, lexicon):
    return type(featurizer)(
        featurizer.settings, featurizer.vocabulary, lexicon, featurizer.typography, featurizer.phrasebook
    )


def test_it_copies_a_word_that_it_has_never_seen():
    generator = random.Random(0)
    towns = ["".join(generator.choices(string.ascii_lowercase, k=8)).title() for _ in range(160)]
    chats = redacted(conversation(town, f"Do you ship to {town} too?", f"Yes, we ship to {town}.") for town in towns)
    featurizer = fit_featurizer(chats)
    network = trained_network(featurizer, [chat_examples(chat, "agent") for chat in chats])
    assert "ouagadougou" not in featurizer.vocabulary.tokens
    asked = Example(Context((Utterance("customer", "Do you ship to Ouagadougou too?"),)))
    assert generate(network, featurizer, asked) == "Yes, we ship to Ouagadougou."


def test_each_distinct_utterance_is_encoded_once_with_no_padding(featurizer):
    example = remembering("red")
    batch = featurizer.batch([example, example, replace(example, memory=remembering("blue").memory)])
    # The chat's start, the question and the two replies, each with its end mark.
    assert batch.utterances.lengths.tolist() == [1, 7, 7, 7]
    assert len(batch.utterances.words) == 22


def test_a_copied_word_is_not_written_twice_in_a_row():
    phrasebook = Phrasebook.fit([[2, UNKNOWN, UNKNOWN]], writable=10)
    assert [phrasebook.knows(ids) for ids in ([2, 11, 12], [2, 11, 11])] == [True, False]


@pytest.mark.parametrize(("queries", "hidden", "threads"), [(1, 128, 1), (2, 128, 2), (1, 300, 2)])
def test_only_a_lone_query_to_a_small_network_is_kept_to_one_thread(request, queries, hidden, threads):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    with threads_for(queries, hidden):
        assert torch.get_num_threads() == threads
    assert torch.get_num_threads() == 2
