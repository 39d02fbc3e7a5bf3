"""What a named model is made of. Its code is named, not imported, so that listing models costs nothing."""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from replykit.features.vocabulary import Vocabulary
    from replykit.models.settings import ModelSettings

GENERATED = "replykit.suggesting.generated:Generated"
RANKED = "replykit.suggesting.ranked:Ranked"


@dataclass(frozen=True)
class ModelKind:
    proposer: str
    network: str = ""  # none for a model that is not trained
    options: dict[str, Any] = field(default_factory=dict)
    retrieves: bool = False
    featurizer: str = "replykit.features.featurizer:Featurizer"

    def load_featurizer(self, folder: Path) -> Any:
        return resolve_name(self.featurizer).load(folder)

    def build_network(self, vocabulary: Vocabulary, settings: ModelSettings) -> Any:
        """A `Generator`, or a `Ranker`, as the proposer expects."""
        return resolve_name(self.network)(vocabulary.sizes, settings, **self.options)
