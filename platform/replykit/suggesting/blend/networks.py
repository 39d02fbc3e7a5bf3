"""The blend's DRMN and its ranker."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from replykit.privacy.chat import Context
from replykit.registry.bundle import Bundle
from replykit.suggesting.generated import Generated
from replykit.suggesting.ranked import Ranked

RANKER = "ranker.safetensors"


class Networks:
    def __init__(self, bundle: Bundle) -> None:
        self.generated = Generated(bundle)
        self.ranked = Ranked(bundle, RANKER, self.generated.featurizer) if bundle.settings.blend.templates else None

    def chat_vectors(self, contexts: Sequence[Context]) -> NDArray[np.float32]:
        return self.ranked.chat_vectors(contexts) if self.ranked else _none(contexts)

    def reply_vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self.ranked.reply_vectors(texts) if self.ranked else _none(texts)


def _none(rows: Sequence[object]) -> NDArray[np.float32]:
    return np.empty((len(rows), 0), np.float32)
