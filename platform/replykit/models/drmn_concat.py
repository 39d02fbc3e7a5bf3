"""The DRMN paper's TC+SC (section 5.2): the similar conversations are put before the chat, and there is no ESM."""

from dataclasses import replace

from replykit.features.batch import Batch, Sizes
from replykit.layers.sections import joined
from replykit.layers.steps import Cache
from replykit.models.drmn import Drmn, Encoded
from replykit.models.settings import ModelSettings


class DrmnConcat(Drmn):
    fixed_shapes = False

    def __init__(self, sizes: Sizes, settings: ModelSettings) -> None:
        super().__init__(sizes, settings, esm=False)

    def encode(self, batch: Batch) -> tuple[Encoded, Cache]:
        return super().encode(replace(batch, context=joined(batch.memory, batch.context)))
