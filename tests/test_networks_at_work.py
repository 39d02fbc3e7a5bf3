"""The papers' models as they are trained and asked."""

from collections import Counter
from dataclasses import replace

import pyarrow
import pyarrow.parquet
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from factories import (
    TINY,
    conversation,
    examples_with_memory,
    fit_featurizer,
    make_bundle,
    new_network,
    redacted,
    texts,
    trained_network,
)
from replykit.conversations.sample import sample_conversations
from replykit.conversations.schema import Query
from replykit.decoding.search import beam_search
from replykit.errors import ReplykitError
from replykit.features.example import Example, chat_examples
from replykit.layers.matching import batch_loss, pair_loss
from replykit.privacy.chat import Context, Utterance
from replykit.privacy.placeholders import blank
from replykit.privacy.redaction import redact_query
from replykit.registry.bundle import WEIGHTS
from replykit.suggesting.by_torch import stepper
from replykit.suggesting.proposer import Request
from replykit.suggesting.ranked import Ranked
from replykit.suggesting.remembered import memory_attention
from replykit.suggesting.suggester import Suggester
from replykit.templates.template import Template
from replykit_jobs.recipes import read_settings
from replykit_jobs.word_vectors import word_vectors
from replykit_jobs.worker import Assignment, train_here

SAMPLE = [chat for chat in sample_conversations(200) if chat.issue == "cancel_order"]
CHATS = redacted(SAMPLE)
SAID = Counter(blank(chat.turns[at].text) for chat in CHATS for at in chat.reply_positions("agent"))
TEMPLATES = [Template(str(number), text, count=count) for number, (text, count) in enumerate(SAID.items())]
CANCELLING = [
    ("customer", "Please cancel my order for the boots."),
    ("agent", "Thanks for your message. I can help with that."),
    ("agent", "What is your order number?"),
    ("customer", "It's order 48213307."),
    ("agent", "Thanks, let me pull that up."),
    ("customer", "OK"),
]
GRANTED = ("have cancelled", "is cancelled", "able to cancel")
REFUSED = ("can't cancel", "left our warehouse", "too late")


def cancelling(cancellable):
    profile = {"name": "Ada Costa", "membership": "none", "cancellable": cancellable}
    return {"turns": [{"role": role, "text": text} for role, text in CANCELLING], "profile": profile}


@pytest.fixture(scope="module")
def ranker(tmp_path_factory):
    return Ranked(make_bundle(tmp_path_factory.mktemp("ranker") / "bundle", SAMPLE, "ranker", epochs=8))


def request(cancellable="yes", templates=TEMPLATES):
    context, _ = redact_query(Query(**cancelling(cancellable)), read_settings().privacy)
    return Request(context, templates=templates)


def test_flipping_cancellable_flips_the_rankers_first_choice(ranker):
    yes, no = (max(pool, key=lambda one: one.probability) for pool in ranker.propose([request("yes"), request("no")]))
    assert any(words in yes.text for words in GRANTED)
    assert any(words in no.text for words in REFUSED)


def test_flipping_cancellable_flips_the_generators_first_choice(tmp_path, monkeypatch):
    for setting, value in {"model.hidden": 32, "model.depth": 1, "model.word_dropout": 0}.items():
        monkeypatch.setitem(TINY, setting, value)
    suggester = Suggester(make_bundle(tmp_path / "bundle", SAMPLE, "generator", epochs=12))
    yes, no = (texts(suggester.suggest(cancelling(value)))[0] for value in ("yes", "no"))
    assert any(words in yes for words in GRANTED)
    assert any(words in no for words in REFUSED)


def test_a_new_template_is_ranked_with_no_retraining_and_gets_the_chats_values(ranker):
    written = [
        Template("a", "I have cancelled order {order_id}. It hasn't shipped."),
        Template("b", "Have a good day!"),
    ]
    (pool,), (none,) = ranker.propose([request(templates=written)]), ranker.propose([request(templates=[])])
    assert (pool[0].text, pool[0].source) == ("I have cancelled order {order_id#1}. It hasn't shipped.", "template")
    assert pool[0].probability > 0.9
    assert sum(one.probability for one in pool) == pytest.approx(1)
    assert none == []


def test_a_templates_chance_grows_with_its_count_and_an_unused_one_is_typical(ranker):
    (pool,) = ranker.propose([request(templates=[Template(str(n), "Thanks.", count=n) for n in (1, 3, 6, 0)])])
    assert [one.probability for one in pool] == pytest.approx([1 / 13, 3 / 13, 6 / 13, 3 / 13])


def test_scores_do_not_depend_on_what_else_is_asked(ranker):
    chats, replies = [request().context, Context(()), request("no").context], [["Hello", ""], [], ["Goodbye!"]]
    alone = [ranker.scores([chat], [own])[0] for chat, own in zip(chats, replies, strict=True)]
    assert ranker.scores(chats, replies) == [pytest.approx(own, abs=1e-4) for own in alone]


@pytest.mark.parametrize("loss", [batch_loss, lambda *pair: pair_loss(*pair, True), lambda *p: pair_loss(*p, False)])
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8))
def test_a_copy_of_the_right_reply_is_never_a_negative(loss, wordings):
    wording, scores = torch.tensor(wordings), torch.zeros(len(wordings), len(wordings), requires_grad=True)
    loss(scores, wording).backward()
    pushed_down = scores.grad > 0
    assert not pushed_down[wording[:, None] == wording].any()
    assert pushed_down.any(0).all() == (len(set(wordings)) > 1)


def test_replies_that_differ_only_in_case_punctuation_and_values_are_copies():
    replies = ["Order {order_id#1} is here.", "order {order_id#2} is here!", "Order {order_id#1} is late."]
    assert fit_featurizer(CHATS[:10]).batch([Example(Context(()), reply=r) for r in replies]).wording.tolist() == [
        0,
        0,
        2,
    ]


def test_a_model_that_cannot_copy_writes_the_chats_value_or_a_blank():
    def chat(number):
        asked = ("Order 4821330{} please", "My parcel{}")[number % 2].format(number)
        return conversation(number, asked, f"Order 4821330{number} is late.")

    chats = redacted([*map(chat, range(40)), *(conversation(n, f"Hi {n}", "Order it.") for n in range(40, 60))])
    featurizer, examples = fit_featurizer(chats), [chat_examples(one, "agent") for one in chats]
    network = trained_network(featurizer, examples, "hred", epochs=15)
    features = featurizer.features([examples[0][0], examples[1][0]])
    with torch.no_grad():
        found = beam_search(*stepper(network, features.batch)[:2], beams=1, max_words=8)
    written = [featurizer.write([best.ids], examples[at][0], features.copyable[at]) for at, (best,) in enumerate(found)]
    assert written == [["Order {order_id#1} is late."], ["Order {order_id} is late."]]


def test_a_model_that_cannot_copy_writes_a_private_word_only_where_the_chat_holds_it():
    cities = ("Oslo", "Lima", "Quito")
    said = [(f"I am in {cities[n % 3]}, flat {n}", f"It rains in {cities[n % 3]}.") for n in range(60)]
    chats = redacted([*(conversation(n, *pair) for n, pair in enumerate(said))])
    featurizer, examples = fit_featurizer(chats), [chat_examples(one, "agent") for one in chats]
    assert featurizer.vocabulary.writing("lima") is None
    network = trained_network(featurizer, examples, "generator", epochs=15)
    asked = [examples[1][0], Example(Context((Utterance("customer", "I am in"),)))]
    features = featurizer.features(asked)
    with torch.no_grad():
        found = beam_search(*stepper(network, features.batch)[:2], beams=8, max_words=8)
    assert featurizer.write([found[0][0].ids], asked[0], features.copyable[0])[0].lower().endswith("lima.")
    anywhere = " ".join(featurizer.write([one.ids for one in found[1]], asked[1], features.copyable[1])).lower()
    assert not any(city.lower() in anywhere for city in cities)


def test_the_memorys_attention_is_given_for_each_public_word(bundles):
    example = examples_with_memory(CHATS[:20])[0][2]
    private = replace(example.memory[0], turns=(Utterance("customer", "Hello, Zebedee"), Utterance("agent", "Thanks.")))
    turns = memory_attention(bundles["drmn"], replace(example, memory=(private, example.memory[1])))
    assert [(turn.role, turn.tokens) for turn in turns[:2]] == [
        ("customer", ["hello", ",", "<unk>"]),
        ("agent", ["thanks", "."]),
    ]
    assert [turn.rank for turn in turns] == [0, 0, 1, 1]
    assert all(len(turn.weights) == len(turn.tokens) and 0 < sum(turn.weights) < 1 for turn in turns)
    with pytest.raises(ReplykitError, match="no reading memory"):
        memory_attention(bundles["frequent"], example)


def test_word2vec_puts_words_of_a_kind_together():
    vocabulary = fit_featurizer(CHATS).vocabulary
    vectors = word_vectors(CHATS * 5, vocabulary, 16, seed=0)
    boots, kettle, goodbye = (vectors[vocabulary.reading(word)] for word in ("boots", "kettle", "goodbye"))
    assert boots @ kettle > boots @ goodbye + 0.3
    assert not word_vectors([], vocabulary, 16, seed=0).any()


def test_the_paper_recipe_trains_from_word2vec(tmp_path):
    paper = read_settings("paper")
    assert (paper.model.embedding, paper.model.hidden, paper.retrieval.reranker) == (300, 300, "roberta")
    settings = read_settings(
        "paper", TINY | {"training.epochs": 2, "training.minutes": 60, "training.learning_rate": 1e-9}
    )
    featurizer, epochs = fit_featurizer(CHATS[:10]), []
    featurizer.save(tmp_path)
    table = pyarrow.table({"chat": [chat.to_json() for chat in CHATS[:10]]})
    for split in ("split=train", "split=dev"):
        (tmp_path / split).mkdir()
        pyarrow.parquet.write_table(table, tmp_path / split / "0.parquet")

    train_here(Assignment("ranker", "agent", settings, tmp_path, 60, True), tmp_path, tmp_path, epochs.append)

    row = featurizer.vocabulary.reading("order")
    learned, random = load_file(tmp_path / WEIGHTS)["words.weight"][row], new_network(featurizer, "ranker").words.weight
    assert epochs[1].dev_loss == pytest.approx(epochs[0].dev_loss)
    assert learned.norm().item() == pytest.approx(1, abs=1e-4)
    assert not torch.allclose(learned, random[row], atol=0.01)
