"""A bundle's networks through torch, on a GPU if there is one. A bundle with graphs answers without this module."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor

from replykit.catalog import model_kind
from replykit.decoding.search import Chances, Ids, Rows, Step
from replykit.features.batch import Batch
from replykit.features.example import Example
from replykit.features.featurizer import Features, Featurizer
from replykit.layers.sections import filled
from replykit.models.base import Generator
from replykit.models.drmn import Encoded
from replykit.privacy.chat import Context
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.training.batching import chunks
from replykit.training.hardware import best_device, threads_for

_BATCH = 64


class _Loaded:
    def __init__(self, bundle: Bundle, model: str, weights: str, featurizer: Featurizer) -> None:
        self._device, self._hidden, self._featurizer = best_device(), bundle.settings.model.hidden, featurizer
        self._network = load_network(bundle, model, weights, featurizer).to(self._device)

    @contextmanager
    def running(self, queries: int) -> Iterator[None]:
        with torch.inference_mode(), threads_for(queries, self._hidden):
            yield


class TorchGenerator(_Loaded):
    def __init__(self, bundle: Bundle, featurizer: Featurizer) -> None:
        super().__init__(bundle, bundle.model, WEIGHTS, featurizer)

    def stepper(self, features: Features) -> tuple[Step, Rows, NDArray]:
        """What search needs, and each chat's state. Both this and the steps belong inside `running`."""
        step, start, encoded = stepper(self._network, features.batch.to(self._device))
        states = encoded.chat if isinstance(encoded, Encoded) else torch.empty(len(features.batch), 0)
        return step, start, states.cpu().numpy()


class TorchRanker(_Loaded):
    def chats(self, contexts: Sequence[Context]) -> Iterable[NDArray[np.float32]]:
        return self._encoded(self._network.encode_contexts, map(Example, contexts))

    def replies(self, texts: Sequence[str]) -> Iterable[NDArray[np.float32]]:
        order = sorted(texts, key=len)
        vectors = self._encoded(self._network.encode_replies, (Example(Context(()), reply=text) for text in order))
        return map(dict(zip(order, vectors, strict=True)).__getitem__, texts)

    def _encoded(self, encode: Callable[[Batch], Tensor], examples: Iterable[Example]) -> Iterator[NDArray[np.float32]]:
        for some in chunks(examples, _BATCH):
            with self.running(len(some)):
                vectors = encode(self._featurizer.batch(some).to(self._device))
            yield from map(np.copy, vectors.cpu().numpy())


def load_network(bundle: Bundle, model: str, weights: str, featurizer: Featurizer) -> Any:
    network = model_kind(model).build_network(featurizer.vocabulary, bundle.settings.model)
    network.load_state_dict(load_file(bundle.folder / weights))
    return network.eval()


def stepper(network: Generator[Any], batch: Batch) -> tuple[Step, Rows, Any]:
    """A generator as search knows it, and its encoding of the batch."""
    device, (encoded, start) = batch.reply.device, network.encode(batch)

    def step(ids: Ids, owners: list[int], cache: Rows) -> tuple[Chances, Rows]:
        live = filled(torch.tensor(owners).bincount(minlength=len(batch)))[..., None].to(device)
        prediction, cache = network.decode(encoded, torch.from_numpy(ids).to(device), live, dict(cache))
        return prediction.distribution(batch.readings.shape[1]).cpu().numpy(), cache

    return step, start, encoded
