"""A step with fixed shapes is the same step. Only the recording itself needs a GPU."""

import random
from dataclasses import replace

import pytest
import torch

from factories import TINY, examples_with_memory, fit_featurizer, redacted
from replykit.catalog import model_kind
from replykit.conversations.sample import sample_conversations
from replykit.settings import Settings
from replykit.training.loop import Training
from replykit.training.replay import fixed_shapes
from replykit.training.rooms import Layout, Room

CHATS = redacted(sample_conversations(12))
FEATURIZER = fit_featurizer(CHATS)
EXAMPLES = [example for chat in examples_with_memory(CHATS) for example in chat]
SETTINGS = Settings.from_flat(TINY | {"model.word_dropout": 0, "training.cuda_graphs": True})


def network(model="drmn"):
    torch.manual_seed(0)
    return model_kind(model).build_network(FEATURIZER.vocabulary, SETTINGS.model)


def some_batch(seed):
    """Of one to six examples. All, some or none of them have a memory, and so with a profile."""
    generator = random.Random(seed)
    memories, profiles = generator.choices([0, 0.5, 1], k=2)

    def varied(example):
        profile = {"tier": "gold member", "town": "York"} if generator.random() < profiles else {}
        memory = example.memory if generator.random() < memories else ()
        return replace(example, context=replace(example.context, profile=profile), memory=memory)

    return FEATURIZER.batch(list(map(varied, generator.sample(EXAMPLES, generator.randint(1, 6)))))


def step(model, batch):
    model.zero_grad()
    total, count = model.loss(batch)
    (total / count).backward()
    return total, count, gradients(model)


def gradients(model):
    return {
        name: torch.zeros(weight.shape) if weight.grad is None else weight.grad.cpu()
        for name, weight in model.named_parameters()
    }


@pytest.mark.parametrize("seed", range(12))
def test_padding_changes_neither_the_loss_nor_a_gradient(seed):
    model, batch = network(["drmn", "drmn-no-esm"][seed % 4 == 3]).train(seed % 3 > 0), some_batch(seed)
    room = Room.of(batch) if seed % 2 else Room.of(batch).rounded().beside(Room.of(some_batch(seed + 1)))
    layout = Layout(room, batch)
    with fixed_shapes():
        padded = step(model, layout.batch(layout.packed(batch)))
    torch.testing.assert_close(padded, step(model, batch), atol=1e-5, rtol=1e-4)


def test_a_fixed_step_never_reads_a_value():
    """The meta device has none to read."""
    model, batch = network().to("meta"), some_batch(5)
    layout = Layout(Room.of(batch).rounded(), batch)
    with fixed_shapes():
        model.loss(layout.batch(layout.packed(batch).to("meta")))[0].backward()
    assert model.words.weight.grad.shape == model.words.weight.shape


def test_a_room_holds_only_what_fits_and_fills_it():
    room = Room.of(some_batch(0))
    made = room.rounded()
    assert made.holds(room)
    for name in Room._fields:
        assert not made.holds(room._replace(**{name: getattr(made, name) + 1}))
    assert not made._replace(examples=made.examples + 1).holds(room)
    assert not made._replace(reply=made.reply * 2).holds(room)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_replayed_step_is_the_cpus():
    training, model = Training(network().cuda(), SETTINGS.training, 100), network()
    for seed in [*range(12), *range(12)]:
        loss, _ = training.backward(some_batch(seed))
        total, count, expected = step(model, some_batch(seed))
        assert loss.tolist() == pytest.approx([total.item(), count.item()], rel=1e-3)
        torch.testing.assert_close(gradients(training.model), expected, atol=3e-3, rtol=2e-2)
