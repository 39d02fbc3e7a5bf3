"""What must hold for every network."""

from dataclasses import replace

import pytest
import torch

from factories import examples_with_memory, fit_featurizer, new_network, redacted, trained_network
from replykit.catalog import MODELS
from replykit.conversations.sample import sample_conversations
from replykit.features.batch import END
from replykit.features.example import Example
from replykit.privacy.chat import Context, Utterance

CHATS = redacted(sample_conversations(30))
FEATURIZER = fit_featurizer(CHATS)
EXAMPLES = [example for examples in examples_with_memory(CHATS)[:2] for example in examples]

pytestmark = pytest.mark.parametrize("model", [name for name, kind in MODELS.items() if kind.network])


def chances(network, examples):
    batch = FEATURIZER.batch(examples)
    return network.teacher_forced(batch).chance_of(batch.reply[batch.reply_real])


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
    torch.testing.assert_close(torch.cat(stepped), chances(network, EXAMPLES[2:3]))


def test_an_example_does_not_depend_on_the_rest_of_its_batch(model):
    network = new_network(FEATURIZER, model).eval()
    mixed = [*EXAMPLES, Example(Context(()), reply="Hello"), replace(EXAMPLES[0], memory=EXAMPLES[0].memory[:1])]
    torch.testing.assert_close(chances(network, mixed), torch.cat([chances(network, [one]) for one in mixed]))


def test_the_decoder_does_not_see_later_words(model):
    network = new_network(FEATURIZER, model).eval()
    first, second = (chances(network, [replace(EXAMPLES[0], reply=f"What is {rest}")]) for rest in ("it", "the order"))
    torch.testing.assert_close(first[:2], second[:2])


def test_the_profile_changes_the_prediction(model):
    network, example = new_network(FEATURIZER, model).eval(), EXAMPLES[0]
    gold, none = (replace(example, context=Context(example.context.turns, {"membership": v})) for v in ("gold", "none"))
    assert not torch.equal(chances(network, [gold]), chances(network, [none]))


@pytest.mark.parametrize("bf16", [False, True])
def test_every_parameter_learns(model, bf16):
    network = new_network(FEATURIZER, model)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss, _ = network.loss(FEATURIZER.batch(EXAMPLES))
    loss.backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None or not weight.grad.any()] == []
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_tiny_set_is_overfitted(model):
    assert chances(trained_network(FEATURIZER, [EXAMPLES], model, epochs=150), EXAMPLES).mean() > 0.9


@pytest.mark.parametrize("turns", [(), (Utterance("stranger", "word " * 2000),) * 300], ids=["empty", "long"])
def test_extreme_inputs_give_a_finite_loss(model, turns):
    loss, count = new_network(FEATURIZER, model).loss(FEATURIZER.batch([Example(Context(turns), reply="no " * 500)]))
    assert loss.isfinite()
    assert count == FEATURIZER.settings.reply_words
