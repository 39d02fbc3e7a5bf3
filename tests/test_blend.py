import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factories import conversation, query, redacted, texts, turns
from replykit.conversations.sample import sample_conversations
from replykit.decoding.choice import Candidate, Pick
from replykit.evaluation.dev_fit import fit_on_dev
from replykit.evaluation.replay import evaluate
from replykit.privacy.chat import Utterance
from replykit.retrieval.archive import Archive
from replykit.retrieval.retriever import Match
from replykit.suggesting.blend.fitting import Lesson, fit_weights
from replykit.suggesting.blend.habits import Habits, habit_terms
from replykit.suggesting.blend.openings import Openings, opening_table
from replykit.suggesting.blend.pool import CLUES, Pool
from replykit.suggesting.blend.revising import trace
from replykit.suggesting.blend.stakes import Stakes
from replykit.suggesting.blend.table import Table
from replykit.suggesting.blend.weights import Weights
from replykit.suggesting.calibration import Calibration, Familiarity, evidence
from replykit.suggesting.suggester import Suggester
from replykit.templates.book import TemplateBook
from replykit.workspace import write_stored


def new_chats(count, seed):
    return [chat.model_copy(update={"id": f"{seed}-{chat.id}"}) for chat in sample_conversations(count, seed=seed)]


@pytest.fixture(scope="module")
def fitted(bundles, tmp_path_factory):
    bundle = replace(bundles["blend"], folder=tmp_path_factory.mktemp("fitted") / "bundle")
    shutil.copytree(bundles["blend"].folder, bundle.folder)
    fit_on_dev(bundle, new_chats(25, seed=2))
    return Suggester(bundle)


def test_the_pool_has_every_source(fitted):
    [asked] = fitted.asker.ask([query("Where is my refund for the lamp?")])
    assert {one.source for one in fitted.proposer.propose([asked.request])[0]} == {"generated", "retrieved", "template"}


def test_scores_are_near_the_real_share_of_matches(fitted):
    assert evaluate(fitted, new_chats(25, seed=3))["calibration"] < 0.08


@pytest.mark.parametrize(
    "text", ["Explain gluon confinement in quantum chromodynamics please", "Где моя посылка сейчас"]
)
def test_a_chat_unlike_any_in_training_scores_low(fitted, text):
    usual, strange = (fitted.suggest(query(one)).suggestions[0].score for one in ("still waiting for my refund", text))
    assert strange < usual / 3


def test_the_recipes_threshold_holds_unless_the_query_has_its_own(fitted):
    settings = fitted.bundle.settings
    strict = Suggester(
        replace(fitted.bundle, settings=replace(settings, decoding=replace(settings.decoding, threshold=1)))
    )
    assert texts(strict.suggest(query("Where is my refund?"))) == []
    assert len(texts(strict.suggest(query("Where is my refund?", threshold=0)))) == 4


def test_an_empty_chat_gets_the_usual_greetings(fitted):
    assert {"Thanks for your message. I can help with that."} <= set(texts(fitted.suggest(query())))


def test_what_the_agent_has_just_said_is_not_offered_again(fitted):
    history = turns("Please cancel my order for the lamp.", "Thanks for your message. I can help with that.")
    offered = texts(fitted.suggest({"turns": history}))[0]
    assert offered not in texts(fitted.suggest({"turns": [*history, {"role": "agent", "text": offered}], "k": 16}))


def test_origins_come_only_when_asked_for(fitted):
    plain, explained = (fitted.suggest(query("Where is my refund?", explain=on)) for on in (False, True))
    assert "origins" not in plain.model_dump_json()
    assert any(origin.turns for one in explained.suggestions for origin in one.origins)


@pytest.mark.parametrize("model", ["blend", "frequent"])
def test_a_template_written_today_is_offered_where_it_fits(bundles, workspace, model):
    suggester, book = Suggester(bundles[model], workspace=workspace), TemplateBook(workspace)
    text = "Gift wrapping costs $2.50 at Zorblax checkout."
    book.add(text)
    assert text in texts(suggester.suggest(query("Do you offer gift wrapping?")))
    assert text not in texts(suggester.suggest(query("Where is my refund?")))
    book.set_approved_only(True)
    assert texts(suggester.suggest(query("Where is my refund?"))) == [text]


def test_samples_go_to_the_turns_whose_replies_will_be_long():
    def shares(*lengths, matches=20):
        chats = redacted(conversation(at, f"Hello {at}", "word " * length) for at, length in enumerate(lengths))
        stakes = Stakes(Archive.build(chats, "agent"))
        return [stakes.share([Match(chat, 1, 0.5)] * matches) for chat in chats]

    assert shares(1, 6, 7, 10) == [0.25, 0.5, 1, 2]
    assert shares(5, 20, 60) == [0.25, 2, 2]
    assert shares(1, 6, 7, 10, matches=3) == [1, 1, 1, 1]
    assert Stakes(Archive.build([], "agent")).share([]) == 1


def test_an_agents_habits_find_their_other_chats():
    said = ["Howdy partner!! What can I do for ya", "Good day. How may I assist you?", "hi how can i help"]
    terms = [habit_terms([Utterance("agent", text), Utterance("customer", said[0])], "agent") for text in said]
    habits = Habits(np.concatenate(terms), np.cumsum([0, *map(len, terms)]))
    assert habits.likeness([Utterance("agent", "Good day. One moment.")], "agent").argmax() == 1
    assert not habits.likeness([Utterance("customer", said[1])], "agent").any()


def test_revised_traces_are_those_of_the_revised_chats(bundles):
    chats, bundle = redacted(sample_conversations(6)), bundles["blend"]
    revised = trace(bundle, chats[:4]).revised([1, 0, 1, 0], trace(bundle, chats[4:]))
    for name, expected in vars(trace(bundle, [chats[0], chats[2], *chats[4:]])).items():
        np.testing.assert_allclose(getattr(revised, name), expected, atol=5e-3)


@given(st.lists(st.text("aB é好", max_size=40), max_size=8), st.text("Ab é好", min_size=1, max_size=3))
def test_the_replies_that_begin_as_typed_are_found(replies, typed):
    begun = {row for row, text in enumerate(replies) if text.lower().startswith(typed.lower())}
    assert set(Openings(opening_table(replies)).rows(typed)) == begun


@pytest.mark.parametrize(("rows", "size"), [(0, 8), (5, 0), (1, 8), (300, 64)])
def test_a_table_of_bytes_gives_the_products_and_cosines_of_its_vectors(rows, size):
    generator = np.random.default_rng(0)
    vectors, query = generator.normal(1, 2, (rows, size)).astype(np.float16), generator.random(size, np.float32)
    np.testing.assert_allclose(Table(vectors).times(np.arange(rows), query), vectors @ query, atol=0.3)
    centre = vectors.astype(float).sum(0) / max(rows, 1)
    lengths = np.linalg.norm(vectors - centre, axis=1) * np.linalg.norm(query - centre) + 1e-9
    cosines = (vectors - centre) @ (query - centre) / lengths
    np.testing.assert_allclose(Table(vectors, cosines=True).times(np.arange(rows), query), cosines, atol=0.005)


def test_fitting_finds_the_clue_that_tells_the_reply():
    generator, telling = np.random.default_rng(0), CLUES.index("habits")
    options = [Candidate(text, 1 / 12, text) for text in (f"a{n} b{n} c{n} d{n}" for n in range(12))]
    lessons = []
    for _ in range(200):
        clues = generator.normal(size=(len(options), len(CLUES))).astype(np.float32)
        lessons.append(Lesson.of(Pool([], clues), options, options[clues[:, telling].argmax()].text))
    assert fit_weights(lessons, Weights.named({}), steps=40).table[:, 0].argmax() == telling


def test_calibration_corrects_shares_that_are_too_sure():
    generator, familiar = random.Random(0), Familiarity(1, 0.5)
    shares = [generator.random() for _ in range(3000)]

    def found(share):
        return evidence(Pick(0, share, share, 3), 1, 8, familiar)

    fitted = Calibration.fit(list(map(found, shares)), [generator.random() < s / 2 for s in shares])
    assert fitted.chance(found(0.6)) == pytest.approx(0.3, abs=0.05)


def test_a_calibration_of_the_first_format_means_what_it_did(tmp_path):
    write_stored(tmp_path / "calibration.json", 1, {"weights": [0, 1, 0, 0, 0, 0, 0], "least_familiar": [0, 0]})
    found = evidence(Pick(0, 0.4, 0.9, 7), 1, 8, Familiarity(1, 0.5))
    assert Calibration.load(tmp_path).chance(found) == pytest.approx(0.4, abs=0.01)
