"""Small chats, models and bundles, made without Ray."""

import torch
from safetensors.torch import save_file

from replykit.catalog import model_kind
from replykit.conversations.schema import Conversation, Query
from replykit.features.example import chat_examples, recall_chat
from replykit.features.featurizer import Featurizer
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.redaction import redact_all
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.retrieval.bm25 import Bm25
from replykit.settings import Settings
from replykit.suggesting.blend.networks import RANKER
from replykit.suggesting.blend.revising import trace_memory
from replykit.suggesting.frequent import save_frequent
from replykit.suggesting.repertoire import save_repertoire
from replykit.training.batching import shuffled_batches
from replykit.training.loop import Training

TINY = {
    "model.hidden": 24,
    "model.embedding": 32,
    "model.dropout": 0,
    "training.epochs": 4,
    "training.batch_size": 16,
    "training.learning_rate": 0.01,
    "decoding.int8": False,  # exporting takes longer than training does
}


def turns(*texts):
    """The customer and the agent take turns."""
    return [{"role": ("customer", "agent")[at % 2], "text": text} for at, text in enumerate(texts)]


def conversation(name, *texts, **fields):
    return Conversation(id=str(name), turns=turns(*texts), **fields)


def query(*texts, **fields):
    return Query(turns=turns(*texts), **fields)


def redacted(conversations, settings=None):
    return redact_all(list(conversations), "agent", (settings or Settings()).privacy)


def fit_featurizer(chats, settings=None):
    settings = settings or Settings()
    lexicon = Lexicon.fit(chats, "agent", settings.privacy)
    return Featurizer.fit(lambda: chats, "agent", settings.features, lexicon, settings.privacy.min_customers)


def examples_with_memory(chats):
    index = Bm25.build(chats, "agent")
    return [chat_examples(chat, "agent", recall_chat(index, chat, "agent", Settings().memory)) for chat in chats]


def new_network(featurizer, model="drmn"):
    torch.manual_seed(0)
    return model_kind(model).build_network(featurizer.vocabulary, Settings.from_flat(TINY).model)


def trained_network(featurizer, examples, model="drmn", epochs=4):
    """`examples` has a list for each chat."""
    network = new_network(featurizer, model)
    training = Training(
        network, Settings.from_flat(TINY | {"training.epochs": epochs}).training, sum(map(len, examples))
    )
    network.load_state_dict(
        training.fit(lambda epoch: map(featurizer.batch, shuffled_batches(examples, 16, epoch)), list)
    )
    return network.eval()


def make_bundle(folder, conversations, model, epochs=4, settings=None):
    folder.mkdir(parents=True)
    bundle = Bundle(folder, model, "agent", Settings.from_flat(TINY | (settings or {})))
    chats, kind = redacted(conversations, bundle.settings), model_kind(model)
    featurizer = fit_featurizer(chats, bundle.settings)
    featurizer.save(folder)
    save_frequent(chats, "agent", featurizer.lexicon, folder, bundle.settings.privacy.min_customers)
    save_repertoire(lambda: chats, "agent", featurizer.lexicon, bundle.settings, folder)
    Bm25.build(chats, "agent").save(folder)
    if kind.network:
        examples = examples_with_memory(chats) if kind.retrieves else [chat_examples(chat, "agent") for chat in chats]
        save_file(trained_network(featurizer, examples, model, epochs).state_dict(), folder / WEIGHTS)
    if model == "blend":
        save_file(trained_network(featurizer, examples, "ranker", 1).state_dict(), folder / RANKER)
        trace_memory(bundle)
    bundle.seal()
    return Bundle.open(folder)


def write_jsonl(path, conversations):
    path.write_text("".join(f"{one.model_dump_json(exclude_none=True)}\n" for one in conversations), "utf-8")
    return path


def texts(answer):
    return [suggestion.text for suggestion in answer.suggestions]
