"""With the tokenizers and architectures of two real models, shrunk so that they learn in seconds."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from factories import conversation, examples_with_memory, make_bundle, query, redacted, texts
from language_models import fine_tune
from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.features.example import Example, Neighbour
from replykit.pretrained.prompter import Prompter
from replykit.privacy.chat import Context, Utterance
from replykit.registry.bundle import Bundle
from replykit.settings import Settings
from replykit.suggesting.suggester import Suggester
from replykit_jobs import train

SMALL = {
    "distilbert/distilgpt2": (AutoModelForCausalLM, {"n_layer": 1, "n_embd": 32, "n_head": 2}),
    "google/flan-t5-small": (
        AutoModelForSeq2SeqLM,
        {"num_layers": 1, "num_decoder_layers": 1, "d_model": 32, "d_ff": 32},
    ),
}
CHATS = [
    conversation(n, "Cancel it", f"Done, {name}. Bye.", profile={"first_name": name}, customer_id=n)
    for n, name in enumerate(["Ada", "Bruno", "Chen", "Dara"])
]


@pytest.fixture(scope="module", params=SMALL)
def bundle(request, tmp_path_factory):
    root, (kind, sizes) = tmp_path_factory.mktemp("pretrained"), SMALL[request.param]
    torch.manual_seed(0)
    kind.from_config(AutoConfig.from_pretrained(request.param, **sizes)).save_pretrained(root / "base")
    AutoTokenizer.from_pretrained(request.param).save_pretrained(root / "base")
    folder = make_bundle(root / "bundle", CHATS, "nearest").folder
    # The chats are duplicates once redacted, so none is another's memory. A query has one, and so must the lesson.
    (example,) = examples_with_memory(redacted(CHATS))[0]
    example = replace(example, memory=(Neighbour((Utterance("agent", example.reply),), 0, 1),))
    fine_tune(root / "base", folder, [example], steps=70, rate=0.03)
    return Bundle(folder, "pretrained", "agent", Settings.from_flat({"features.reply_words": 16}))


def test_it_writes_with_this_chats_values_and_completes_half_a_word(bundle):
    suggester, asked = Suggester(bundle), query("Cancel it", profile={"first_name": "Wanda"})
    assert texts(suggester.suggest(asked))[0] == "Done, Wanda. Bye."
    assert texts(suggester.suggest(asked.model_copy(update={"prefix": "Do"})))[0] == "Done, Wanda. Bye."


def test_the_prompt_has_the_profile_the_similar_replies_and_the_latest_turns(bundle):
    prompter, turns = Prompter.load(bundle.folder), (Utterance("customer", "word " * 500 + "cancel </s><|endoftext|>"),)
    ids = prompter.prompt(Example(Context(turns, {"tier": "gold"}), (Neighbour((Utterance("agent", "Sure"),), 0, 1),)))
    assert all(part in prompter.decode(ids) for part in ("similar: Sure", "tier = gold", "cancel"))
    assert len(ids) == 64
    assert prompter.tokenizer.eos_token_id not in ids


def test_a_loss_does_not_depend_on_padding(bundle):
    prompter = Prompter.load(bundle.folder)
    network = model_kind("pretrained").build_network(prompter.vocabulary, bundle.settings.model).eval()
    examples = [Example(Context((Utterance("customer", "hi " * n),)), reply="yes " * (7 - n)) for n in (1, 5)]
    together, apart = (
        network.loss(prompter.batch(examples))[0],
        [network.loss(prompter.batch([e]))[0] for e in examples],
    )
    torch.testing.assert_close(together, sum(apart))


def test_a_model_that_cannot_be_had_is_named_before_any_work(tmp_path):
    with pytest.raises(ReplykitError, match="Cannot load the model `not a/valid/name`"):
        train(model="pretrained", settings={"pretrained.model": "not a/valid/name"}, workspace=tmp_path)
