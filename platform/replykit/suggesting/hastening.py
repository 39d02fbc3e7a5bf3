"""Giving a new bundle its graphs."""

import shutil

from replykit.features.featurizer import Featurizer
from replykit.graphs.exporting import export_drmn, export_ranker
from replykit.graphs.graph import FOLDER
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit.suggesting.blend.networks import RANKER
from replykit.suggesting.by_torch import load_network

_MOST_SLOTS = 24  # each utterance of the memory is a step of the graph, and takes half a second to export


def add_graphs(bundle: Bundle) -> str | None:
    """For `drmn` or `blend`. If they cannot be exported it gives the reason, and the bundle answers through torch."""
    featurizer, memory, folder = Featurizer.load(bundle.folder), bundle.settings.memory, bundle.folder / FOLDER
    if (slots := memory.top_k * (memory.turns_before + 1 + memory.turns_after)) > _MOST_SLOTS:
        return f"a graph's memory holds up to {_MOST_SLOTS} turns, and `memory.*` asks for {slots}"
    try:
        export_drmn(load_network(bundle, "drmn", WEIGHTS, featurizer), featurizer, slots, folder / "drmn")
        if (bundle.folder / RANKER).exists():
            export_ranker(load_network(bundle, "ranker", RANKER, featurizer), featurizer, folder / "ranker")
    except Exception as error:  # three libraries must agree, and a finished training is not lost if they do not
        shutil.rmtree(folder, ignore_errors=True)
        return f"these versions of torch, onnxscript and onnxruntime gave {type(error).__name__}"
    return None
