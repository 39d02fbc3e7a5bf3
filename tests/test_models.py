"""What must hold for every network."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from factories import TINY, examples_with_memory, fit_featurizer, new_network, redacted, trained_network
from replykit.catalog import model_kind
from replykit.conversations.sample import sample_conversations
from replykit.features.batch import END
from replykit.features.example import Example, Neighbour
from replykit.features.featurizer import Featurizer
from replykit.model_kind import RANKED
from replykit.models.base import Generator
from replykit.paper_models import PAPER_MODELS
from replykit.privacy.chat import Context, Utterance
from replykit.settings import Settings

CHATS = redacted(sample_conversations(30))
FEATURIZER = fit_featurizer(CHATS)
EXAMPLES = [example for examples in examples_with_memory(CHATS)[:2] for example in examples]
LONG_TURNS = (Utterance("stranger", "word " * 2000),) * 300
ODD = [
    Example(Context(()), reply="Hello"),
    replace(EXAMPLES[0], memory=EXAMPLES[0].memory[:1]),
    replace(EXAMPLES[1], memory=(Neighbour((Utterance("agent", "Hello"),), 0, 0.1),)),
]

every_model = pytest.mark.parametrize("model", PAPER_MODELS)
every_generator = pytest.mark.parametrize("model", [n for n, kind in PAPER_MODELS.items() if kind.proposer != RANKED])


@torch.no_grad()
def answers(network, examples, featurizer=FEATURIZER):
    """The chance of each word of each reply, or a ranker's of each reply."""
    batch = featurizer.batch(examples)
    if isinstance(network, Generator):
        return network.teacher_forced(batch).chance_of(batch.reply[batch.reply_real])
    return (network.encode_contexts(batch) * network.encode_replies(batch)).sum(1).sigmoid()


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=1e-4, atol=1e-9)


@every_generator
@torch.no_grad()
def test_cached_decoding_equals_teacher_forcing(model):
    network, batch = new_network(FEATURIZER, model).eval(), FEATURIZER.batch(EXAMPLES[2:3])
    encoded, cache = network.encode(batch)
    stepped, previous = [], torch.tensor([END])
    for word in batch.reply.T:
        prediction, cache = network.decode(encoded, previous, torch.ones(1, 1, 1, dtype=torch.bool), cache)
        distribution = prediction.distribution(batch.readings.shape[1])
        assert distribution.sum().item() == pytest.approx(1, abs=1e-5)
        stepped.append(distribution[0, word])
        previous = word
    assert_same(torch.cat(stepped), answers(network, EXAMPLES[2:3]))


@every_generator
@torch.no_grad()
def test_several_replies_of_an_example_are_read_in_pieces_of_any_length(model):
    network, owners = new_network(FEATURIZER, model).eval(), torch.tensor([0, 0, 0, 1])
    texts = [
        "What is your order number?",
        "Thanks for being a Gold member.",
        "Take care!",
        "Which order is this about?",
    ]
    asked = [replace(EXAMPLES[2 * owner], reply=text) for owner, text in zip(owners, texts, strict=True)]
    whole = FEATURIZER.batch(asked)
    previous, lengths = whole.reply.roll(1, dims=1), whole.reply_real.sum(1)
    encoded, cache = network.encode(FEATURIZER.batch([asked[0], asked[3]]))
    cache = {name: rows.index_select(0, owners) for name, rows in cache.items()}
    found, at, cut = torch.zeros(whole.reply.shape), torch.arange(whole.reply.shape[1]), torch.tensor([3, 1, 2, 4])
    for start, end in ((0 * cut, cut), (cut, lengths)):
        piece = (at >= start[:, None]) & (at < end[:, None])
        live = torch.zeros(2, 3, int((end - start).max()), dtype=torch.bool)
        live.flatten(0, 1)[:4] = at[: live.shape[2]] < (end - start)[:, None]
        prediction, cache = network.decode(encoded, previous[piece], live, cache)
        found[piece] = prediction.chance_of(whole.reply[piece])
    assert_same(found[whole.reply_real], answers(network, asked))


@every_model
def test_an_example_does_not_depend_on_padding_or_the_rest_of_its_batch(model):
    network, mixed = new_network(FEATURIZER, model).eval(), [*EXAMPLES[::2], *ODD]
    assert_same(answers(network, mixed), torch.cat([answers(network, [one]) for one in mixed]))


@every_generator
def test_the_decoder_does_not_see_later_words(model):
    network = new_network(FEATURIZER, model).eval()
    first, second = (answers(network, [replace(EXAMPLES[0], reply=f"What is {rest}")]) for rest in ("it", "the order"))
    assert_same(first[:2], second[:2])


def with_membership(value):
    return replace(EXAMPLES[0], context=Context(EXAMPLES[0].context.turns, {"membership": value}))


@every_model
def test_the_profile_changes_the_answer_unless_it_is_turned_off(model):
    network = new_network(FEATURIZER, model).eval()
    parts = (FEATURIZER.vocabulary, FEATURIZER.lexicon, FEATURIZER.typography, FEATURIZER.phrasebook)
    blind = Featurizer(replace(FEATURIZER.settings, profile_fields=0), *parts)
    for featurizer, same in ((FEATURIZER, False), (blind, True)):
        gold, none = (answers(network, [with_membership(value)], featurizer) for value in ("gold", "none"))
        assert torch.equal(gold, none) == same


@every_model
def test_the_memory_changes_the_answer_of_a_model_that_retrieves(model):
    network = new_network(FEATURIZER, model).eval()
    own, other = (answers(network, [replace(EXAMPLES[0], memory=EXAMPLES[at].memory)]) for at in (0, 1))
    assert torch.allclose(own, other, rtol=1e-5, atol=0) != model_kind(model).retrieves


@every_model
@pytest.mark.parametrize("bf16", [False, True])
def test_every_parameter_learns(model, bf16):
    network = new_network(FEATURIZER, model)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss, _ = network.loss(FEATURIZER.batch([*EXAMPLES[:6], *ODD]))
    loss.backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()] == []
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@every_model
def test_a_tiny_set_is_overfitted_and_saved(model, tmp_path):
    tiny = EXAMPLES[:3]
    network = trained_network(FEATURIZER, [tiny], model, epochs=90)
    loss, count = network.loss(FEATURIZER.batch(tiny))
    assert loss / count < 0.2

    save_file(network.state_dict(), tmp_path / "weights")
    loaded = new_network(FEATURIZER, model).eval()
    loaded.load_state_dict(load_file(tmp_path / "weights"))
    assert torch.equal(answers(loaded, EXAMPLES), answers(network, EXAMPLES))


@every_model
@pytest.mark.parametrize(
    "example",
    [
        Example(Context(())),
        Example(
            Context(LONG_TURNS, {f"field {number}": "word " * 2000 for number in range(5)}),
            (Neighbour(LONG_TURNS[:3], 1, 0.5),),
            "no " * 500,
        ),
    ],
    ids=["empty", "long"],
)
def test_extreme_inputs_give_a_finite_loss(model, example):
    network = new_network(FEATURIZER, model)
    loss, count = network.loss(FEATURIZER.batch([example]))
    loss.backward()
    assert loss.isfinite()
    assert 1 <= count <= FEATURIZER.settings.reply_words
    assert all(weight.grad.isfinite().all() for weight in network.parameters() if weight.grad is not None)


@every_model
def test_sizes_need_not_divide_each_other(model):
    odd = {"model.hidden": 7, "model.embedding": 5, "model.role_embedding": 1, "model.heads": 3, "model.depth": 3}
    network = model_kind(model).build_network(FEATURIZER.vocabulary, Settings.from_flat(TINY | odd).model)
    assert network.loss(FEATURIZER.batch(EXAMPLES[:2]))[0].isfinite()
