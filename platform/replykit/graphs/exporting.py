"""The graphs of DRMN and of the ranker. Each reads one query, so that no answer depends on the rest of its batch."""

from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from replykit.features.batch import Batch, Utterances
from replykit.features.example import Example, Neighbour
from replykit.features.featurizer import Featurizer
from replykit.features.settings import FeatureSettings
from replykit.graphs.export import export
from replykit.graphs.graph import utterance
from replykit.layers.sections import Words
from replykit.layers.steps import Cache
from replykit.layers.transformer import PooledEncoder
from replykit.models.drmn import Drmn, Encoded
from replykit.models.ranker import Ranker
from replykit.privacy.chat import Context, Utterance

_WORDS = 5
_REPLIES = 3


def export_drmn(network: Drmn, featurizer: Featurizer, slots: int, folder: Path) -> None:
    """`slots` is the most utterances that a memory can hold."""
    network.eval().requires_grad_(False)

    def read(words: Tensor, role: Tensor) -> tuple[Tensor, Tensor]:
        return network.read(Utterances(words, role.expand_as(words), torch.ones_like(words).sum(0, keepdim=True)))

    def join(batch: Batch, words: Tensor, utterances: Tensor) -> dict[str, Any]:
        encoded, cache = network.join(batch, words, utterances)
        return {"encoded": encoded, "cache": cache}

    def step(encoded: Encoded, ids: Tensor, cache: Cache) -> dict[str, Any]:
        prediction, cache = network.decode(encoded, ids, ids.new_ones(1, ids.shape[0], 1, dtype=torch.bool), cache)
        return {"chances": prediction.distribution(encoded.readings.shape[1]), "cache": cache}

    batch = _probe(featurizer, slots)
    words, utterances = network.read(batch.utterances)
    encoded, cache = network.join(batch, words, utterances)
    fixed = ("batch.memory.present", "encoded.sources.layers")
    export(read, _utterance(), folder / "read.onnx")
    export(join, {"batch": batch, "words": words, "utterances": utterances}, folder / "join.onnx", fixed)
    cache = {name: rows.repeat_interleave(_REPLIES, 0) for name, rows in cache.items()}
    export(step, {"encoded": encoded, "ids": cache["last"], "cache": cache}, folder / "step.onnx", fixed)


def export_ranker(network: Ranker, featurizer: Featurizer, folder: Path) -> None:
    network.eval().requires_grad_(False)

    def read(encoder: PooledEncoder, words: Tensor, role: Tensor) -> Tensor:
        return network.read(
            encoder, Words(words, role.expand_as(words), torch.ones_like(words, dtype=torch.bool)[None])
        )

    def others(turns: Tensor, places: Tensor) -> Tensor:
        return network.others(turns, places, torch.ones_like(places, dtype=torch.bool)[None])

    def join(last: Tensor, fields: Tensor, other: Tensor) -> Tensor:
        return network.join(last, fields, torch.full((1,), fields.shape[0]), other)

    for name in ("reply", "last_turn", "other_turn", "field")[: 3 + bool(featurizer.settings.profile_fields)]:
        export(partial(read, getattr(network, name)), _utterance(), folder / f"{name}.onnx")
    vectors = network.places.weight
    export(others, {"turns": vectors[:3], "places": torch.arange(3)}, folder / "others.onnx")
    export(join, {"last": vectors[:1], "fields": vectors[:2], "other": vectors[:1]}, folder / "join.onnx")


def _utterance() -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in utterance(0, [0] * _WORDS).items()}


def _probe(featurizer: Featurizer, slots: int) -> Batch:
    """An example with several utterances in each section that the featurizer ever fills."""
    roomy = copy(featurizer)
    roomy.settings = FeatureSettings(profile_fields=2 * bool(featurizer.settings.profile_fields))
    turns = tuple(Utterance("", "a b c " * words) for words in (1, 2, 3))
    batch = roomy.batch([Example(Context(turns, {"a": "b", "c": "d"}), (Neighbour(turns, 0, 1),))])
    return replace(batch, memory=replace(batch.memory, present=torch.ones(1, slots, dtype=torch.bool)))
