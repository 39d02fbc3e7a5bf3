"""The models by name. Their code is named, not imported, so that listing them costs nothing."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from replykit.errors import ReplykitError

if TYPE_CHECKING:
    from replykit.features.vocabulary import Vocabulary
    from replykit.models.base import Generator
    from replykit.models.settings import ModelSettings

_GENERATED = "replykit.suggesting.generated:Generated"
_DRMN = "replykit.models.drmn:Drmn"


@dataclass(frozen=True)
class ModelKind:
    proposer: str
    network: str = ""  # none for a model that is not trained
    options: dict[str, Any] = field(default_factory=dict)
    retrieves: bool = False

    def build_network(self, vocabulary: "Vocabulary", settings: "ModelSettings") -> "Generator[Any]":
        return resolve_name(self.network)(vocabulary.sizes, settings, **self.options)


MODELS = {
    "drmn": ModelKind(_GENERATED, _DRMN, retrieves=True),
    "drmn-no-esm": ModelKind(_GENERATED, _DRMN, {"esm": False}),
    "frequent": ModelKind("replykit.suggesting.frequent:Frequent"),
    "nearest": ModelKind("replykit.suggesting.nearest:Nearest", retrieves=True),
}


def model_kind(name: str) -> ModelKind:
    if name not in MODELS:
        raise ReplykitError(f"Unknown model {name!r}. The models are: {', '.join(MODELS)}.")
    return MODELS[name]
