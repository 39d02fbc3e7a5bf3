"""The networks that a model is made of, and where each one's weights come from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.registry.bundle import WEIGHTS, Bundle, file_digest
from replykit.registry.versions import Versions
from replykit.settings import Settings
from replykit.workspace import Workspace

_RANKER_SHARE = 1 / 3  # of DRMN's passes. The blend asks less of its ranker
_RANKER_PASSES = 3  # with fewer it is still learning quickly
_SHAPING = ("split", "privacy", "retrieval", "features", "memory", "model", "training")


@dataclass(frozen=True)
class Network:
    model: str
    settings: Settings
    file: str = WEIGHTS


def networks_of(model: str, settings: Settings, replies: int) -> Iterator[Network]:
    if model == "pretrained":
        yield Network(model, _fine_tuning(settings))
    elif model == "blend":
        from replykit.suggesting.blend.networks import RANKER
        from replykit.suggesting.blend.proposer import PRETRAINED

        yield Network("drmn", settings)
        if settings.blend.templates:
            usual = settings.training
            passes = usual.epochs_for(replies)
            epochs = max(round(_RANKER_SHARE * passes), min(passes, _RANKER_PASSES))
            short = replace(usual, epochs=epochs, minutes=usual.minutes and usual.minutes * _RANKER_SHARE**2)
            yield Network("ranker", replace(settings, training=short), RANKER)
        if settings.blend.pretrained:
            yield Network("pretrained", _fine_tuning(settings), PRETRAINED)
    elif model_kind(model).network:
        yield Network(model, settings)


def trained_before(workspace: Workspace, network: Network, blend: Bundle, data: str) -> tuple[str, Path] | None:
    """The label and weights of a registered version that training this network again would only repeat."""
    for version in reversed(Versions.read(workspace).registered):
        if version.data != data or version.issue != blend.issue or network.model != "drmn":
            continue
        try:
            bundle = Bundle.open(workspace.root / version.bundle)
        except ReplykitError:
            continue
        same = all(getattr(bundle.settings, name) == getattr(network.settings, name) for name in _SHAPING)
        if same and bundle.model in ("drmn", "blend") and bundle.reply_role == blend.reply_role:
            vocabularies = {file_digest(one.folder / "featurizer.json") for one in (bundle, blend)}
            if len(vocabularies) == 1:
                return version.label, bundle.folder / WEIGHTS
    return None


def _fine_tuning(settings: Settings) -> Settings:
    own = settings.pretrained
    training = replace(settings.training, epochs=own.epochs, batch_size=own.batch_size, learning_rate=own.learning_rate)
    return replace(settings, training=training, model=replace(settings.model, word2vec=False))
