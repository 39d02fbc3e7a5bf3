"""Giving a new bundle its graphs."""

import shutil

from torch.onnx import OnnxExporterError

from replykit.features.featurizer import Featurizer
from replykit.graphs.exporting import export_drmn, export_ranker
from replykit.graphs.graph import FOLDER
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.blend.networks import RANKER
from replykit.suggesting.engines import load_network

_MOST_SLOTS = 24  # each utterance of the memory is a step of the graph, and takes half a second to export


def add_graphs(bundle: Bundle) -> bool:
    """For `drmn` or `blend`. False if this version of torch cannot export them: the bundle then has none."""
    featurizer, memory, folder = Featurizer.load(bundle.folder), bundle.settings.memory, bundle.folder / FOLDER
    try:
        if (slots := memory.top_k * (memory.turns_before + 1 + memory.turns_after)) <= _MOST_SLOTS:
            export_drmn(load_network(bundle, "drmn", WEIGHTS, featurizer), featurizer, slots, folder / "drmn")
        if (bundle.folder / RANKER).exists():
            export_ranker(load_network(bundle, "ranker", RANKER, featurizer), featurizer, folder / "ranker")
    except OnnxExporterError:
        shutil.rmtree(folder)
        return False
    return True
