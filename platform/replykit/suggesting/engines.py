"""What runs a bundle's networks: its graphs on a CPU, and otherwise torch."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from replykit.catalog import model_kind
from replykit.decoding.search import Chances, Ids, Rows, Step
from replykit.features.batch import Batch
from replykit.features.featurizer import Featurizer
from replykit.graphs.graph import FOLDER
from replykit.layers.sections import filled
from replykit.models.base import Generator
from replykit.registry.bundle import Bundle
from replykit.training.hardware import best_device


def graphs_of(bundle: Bundle, network: str) -> Path | None:
    folder = bundle.folder / FOLDER / network
    return folder if best_device().type == "cpu" and folder.is_dir() else None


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
