import copy

import pytest
import torch

from factories import examples_with_memory, fit_featurizer, new_network, redacted
from replykit.conversations.sample import sample_conversations
from replykit.errors import ReplykitError
from replykit.models.drmn import Drmn
from replykit.models.settings import ModelSettings
from replykit.training.batching import shuffled_batches
from replykit.training.hardware import has_bf16
from replykit.training.loop import Training
from replykit.training.settings import TrainingSettings

CHATS = redacted(sample_conversations(12))
FEATURIZER = fit_featurizer(CHATS)
EXAMPLES = examples_with_memory(CHATS)[:4]


def training(**settings):
    return Training(new_network(FEATURIZER), TrainingSettings(batch_size=8, **settings), sum(map(len, EXAMPLES)))


def batches(epoch=0):
    return map(FEATURIZER.batch, shuffled_batches(EXAMPLES, 8, epoch))


def test_it_stops_when_dev_stops_improving_and_keeps_the_best(monkeypatch):
    run, losses, weights = training(epochs=10, patience=2), iter([3.0, 2.0, 2.5, 2.1, 1.0]), []
    monkeypatch.setattr(run, "_judge", lambda _: next(losses))
    best = run.fit(batches, list, on_epoch=lambda _: weights.append(copy.deepcopy(run.averaged.state_dict())))
    assert len(run.history) == 4
    torch.testing.assert_close(best, weights[1], rtol=0, atol=0)


def test_a_restarted_run_ends_as_an_undisturbed_one():
    whole, states = training(epochs=3), []
    best = whole.fit(batches, batches, on_epoch=lambda _: states.append(copy.deepcopy(whole.state_dict())))
    restarted = training(epochs=3)
    restarted.load_state_dict(states[0])
    torch.testing.assert_close(restarted.fit(batches, batches), best)
    assert whole.history[2].dev_loss < whole.history[0].dev_loss


@pytest.mark.parametrize(("replies", "expected"), [(100, [4, 10, 1]), (50_000, [1, 1, 1])])
def test_on_a_small_corpus_each_parameter_moves_at_its_own_pace(replies, expected):
    run = Training(new_network(FEATURIZER), TrainingSettings(epochs=1, weight_decay=0), replies)
    before = copy.deepcopy(run.model.state_dict())
    run.fit(lambda epoch: [next(batches())], list)
    moved = {name: (weight - before[name]).abs().max().item() for name, weight in run.model.state_dict().items()}
    usual = moved["bridge.weight"]  # Adam's first step is the rate itself
    paces = [moved[name] / usual for name in ("words.weight", "pointer.bias", "decoder.lstm.bias_ih_l0")]
    assert paces == pytest.approx(expected, rel=0.01)


def test_divergence_is_an_error():
    with pytest.raises(ReplykitError, match="learning_rate"):
        training(epochs=3, learning_rate=1e30).fit(batches, batches)


def test_batches_hold_every_example_once():
    chats = [[(chat, at) for at in range(chat % 9)] for chat in range(3000)]
    found = list(shuffled_batches(chats, 32, seed=1))
    assert sorted(example for batch in found for example in batch) == [example for chat in chats for example in chat]
    assert {len(batch) for batch in found[:-1]} == {32}


@pytest.mark.parametrize(("flag", "expected"), [("avx2", False), ("avx512_bf16", True), ("amx_bf16", True)])
def test_bf16_is_used_only_where_the_processor_has_it(monkeypatch, flag, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    assert has_bf16(torch.device("cpu")) == expected


def on_a_budget(minutes):
    """Each step takes ten seconds."""
    run = training(minutes=minutes, patience=20)
    run.clock = lambda: 10.0 * run.step
    return run


def test_a_budget_of_minutes_ends_an_epoch_early_and_sets_the_schedule():
    run, rates = on_a_budget(minutes=110 / 60), []
    run.fit(batches, batches, on_step=lambda _: rates.append(run.optimizer.param_groups[0]["lr"]))
    assert run.step == 11
    assert run.step % len(list(batches()))
    assert (run.history[-1].training_seconds, run.history[-1].dev_loss < run.history[0].dev_loss) == (110, True)
    assert rates[0] < rates[4] == run.settings.learning_rate > 5 * rates[-1]


def test_a_restarted_run_spends_only_what_is_left_of_its_minutes():
    whole, states = on_a_budget(minutes=2), []
    best = whole.fit(batches, batches, on_epoch=lambda _: states.append(copy.deepcopy(whole.state_dict())))
    for state in (states[0], states[-1]):
        restarted = on_a_budget(minutes=2)
        restarted.load_state_dict(state)
        torch.testing.assert_close(restarted.fit(batches, batches), best)
        assert restarted.step == whole.step


def test_under_a_budget_only_the_start_of_a_large_dev_set_is_judged():
    dev = iter([next(batches())] * 1000)
    on_a_budget(minutes=0.1).fit(batches, lambda: dev)
    assert 900 < len(list(dev)) < 1000


@pytest.mark.parametrize("epochs", [10, 100])
def test_drmns_dropout_rises_by_passes_however_many_are_planned(epochs):
    network, dropped = Drmn(FEATURIZER.vocabulary.sizes, ModelSettings(embedding=8, hidden=8, dropout=0.64)), []
    run, batch = Training(network, TrainingSettings(epochs=epochs, minutes=1), replies=8), next(batches())
    run.clock = lambda: 6.0 * run.step

    def look(step):
        values = network.dropout(torch.ones(100_000))
        assert values.mean() == pytest.approx(1, abs=0.02)
        dropped.append((values == 0).float().mean().item())

    run.fit(lambda epoch: [batch], list, look)
    assert dropped == pytest.approx([0, 0.01, 0.04, 0.09, 0.16, 0.25, 0.36, 0.49, 0.64, 0.64], abs=0.005)
    assert network.eval().dropout(torch.ones(100)).eq(1).all()
