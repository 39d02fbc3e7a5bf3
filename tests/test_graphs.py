"""The exported networks, against the torch code that they were traced from."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from factories import conversation, make_bundle, query, texts
from replykit.conversations.sample import sample_conversations
from replykit.evaluation.replay import evaluate
from replykit.features.example import Example, Neighbour
from replykit.features.featurizer import Featurizer
from replykit.graphs import exporting
from replykit.privacy.chat import Context, Utterance
from replykit.settings import Settings
from replykit.suggesting.aside import SPARE_CORE
from replykit.suggesting.blend.networks import Networks
from replykit.suggesting.hastening import add_graphs
from replykit.suggesting.suggester import Suggester

WORDS = st.sampled_from(["order", "refund", "my", "cancel", "the", "zorblax", "{order_id#1}", "?", "好"])
TEXTS = st.lists(WORDS, max_size=50).map(" ".join)
TURNS = st.builds(Utterance, st.sampled_from(["customer", "agent", "stranger"]), TEXTS)
PROFILES = st.dictionaries(st.sampled_from(["membership", "cancellable", "x"]), st.sampled_from(["gold", "no", ""]))
CONTEXTS = st.builds(Context, st.lists(TURNS, max_size=12).map(tuple), PROFILES)
NEIGHBOURS = st.builds(Neighbour, st.lists(TURNS, min_size=1, max_size=2).map(tuple), st.just(0), st.floats(0, 1))
EXAMPLES = st.builds(Example, CONTEXTS, st.lists(NEIGHBOURS, max_size=3).map(tuple))


def copied(bundle, folder):
    return replace(bundle, folder=shutil.copytree(bundle.folder, folder / "bundle"))


@pytest.fixture(scope="module")
def exported(bundles, tmp_path_factory):
    bundle = copied(bundles["blend"], tmp_path_factory.mktemp("exported"))
    assert add_graphs(bundle) is None
    return bundle


@pytest.fixture(scope="module")
def both(bundles, exported):
    return Networks(bundles["blend"]), Networks(exported)


def assert_near(found, expected):
    assert np.linalg.norm(found - expected) <= 0.1 * np.linalg.norm(expected)


@settings(max_examples=40)
@given(EXAMPLES, st.integers(1, 3))
@torch.no_grad()
def test_drmns_graphs_give_what_torch_gives(both, example, rows):
    chances = []
    plain, quick = readings = [networks.generated._read([example]) for networks in both]
    for _, _, step, cache, _ in readings:
        first, cache = step(np.array([0]), [0], cache)
        ids = first.shape[1] - 1 - np.arange(rows)  # a copied word, if there is one
        second, _ = step(ids, [0] * rows, {name: state[np.zeros(rows, int)] for name, state in cache.items()})
        chances.append(np.concatenate([first, second]))
    assert_near(quick.states, plain.states)
    assert np.abs(np.subtract(*chances)).sum(1).max() < 0.15


@settings(max_examples=40)
@given(CONTEXTS)
def test_the_rankers_graphs_give_what_torch_gives(both, context):
    assert_near(*(networks.chat_vectors([context]) for networks in reversed(both)))
    assert_near(*(networks.reply_vectors([*context.texts(), ""]) for networks in reversed(both)))


def test_they_save_as_much_typing(bundles, exported):
    chats = list(sample_conversations(15, seed=3))
    plain, quick = (evaluate(Suggester(bundle), chats)["saved@4"] for bundle in (bundles["blend"], exported))
    assert quick == pytest.approx(plain, abs=2)


def test_an_answer_does_not_depend_on_what_was_asked_before_or_beside_it(exported):
    asked = [one for chat in sample_conversations(3, seed=4) for one, _ in chat.queries("agent")]
    asked += [query(), query("Cancel my lamp", prefix="What is your ord"), query("Hello", prefix="Zorblax ")]
    alone = [texts(Suggester(exported).suggest(one)) for one in asked[::-4]]
    assert list(map(texts, Suggester(exported).suggest_all(asked)))[::-4] == alone


def test_a_model_that_never_saw_a_profile_reads_none_and_the_least_settings_can_be_exported(tmp_path):
    chats = [conversation(number, f"Parcel {number} is late", "Let me look into that.") for number in range(40)]
    bundle = make_bundle(tmp_path / "bundle", chats, "drmn", settings={"features.turns": 1, "memory.top_k": 1})
    assert add_graphs(bundle) is None
    suggester = Suggester(bundle)
    plain, profiled = (suggester.suggest(query("It is late", profile=profile)) for profile in ({}, {"look": "me"}))
    assert texts(plain)[0] == texts(profiled)[0] == "Let me look into that."
    assert Featurizer.load(bundle.folder).settings.profile_fields == 0


def test_a_network_that_cannot_be_exported_still_answers(bundles, tmp_path, monkeypatch):
    def refuse(function, probe, path, fixed=()):
        path.parent.mkdir(parents=True)
        raise RuntimeError

    monkeypatch.setattr(exporting, "export", refuse)
    bundle = copied(bundles["drmn"], tmp_path)
    assert "asks for 100" in add_graphs(replace(bundle, settings=Settings.from_flat({"memory.top_k": 50})))
    assert "RuntimeError" in add_graphs(bundle)
    assert texts(Suggester(bundle).suggest(query("Where is my refund?")))


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported():
    """It is stopped short of the import, so that a failure reports nothing either."""
    script = """
import os, sys

class Stop:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            sys.exit(os.environ.get("ORT_DISABLE_TELEMETRY", "unset"))

sys.meta_path.insert(0, Stop())
import replykit.suggesting.hastening
"""
    unset = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.run([sys.executable, "-c", script], env=unset, capture_output=True, text=True).stderr == "1\n"


def test_a_bundle_with_graphs_answers_without_torch_even_after_the_main_thread_has_ended(exported):
    script = f"""
import pathlib, sys, threading
import replykit_serve.deployment
from replykit.registry.bundle import Bundle
from replykit.suggesting.suggester import Suggester

suggester = Suggester(Bundle.open(pathlib.Path({str(exported.folder)!r})))
suggester.warm()
turns = [{{"role": "customer", "text": "Where is my refund?"}}]
queries = [{{"turns": turns}}, {{"turns": turns, "prefix": "Wh", "explain": True}}, {{"turns": []}}]

def ask():
    threading.main_thread().join()
    print(all(answer.suggestions for answer in suggester.suggest_all(queries)), "torch" in sys.modules)

threading.Thread(target=ask).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True False\n"


def test_neither_warming_nor_a_second_core_changes_an_answer(exported):
    asked = [one for chat in sample_conversations(3, seed=5) for one, _ in chat.queries("agent")]

    def answers(suggester, spare):
        with SPARE_CORE.set(spare):
            return [suggester.suggest(one).suggestions for one in asked]

    warmed = Suggester(exported)
    warmed.warm()
    assert answers(warmed, True) == answers(Suggester(exported), False)
