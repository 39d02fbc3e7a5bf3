"""What the blend draws on."""

from dataclasses import dataclass

from replykit.bounds import bounded


@dataclass(frozen=True)
class BlendSettings:
    samples: int = bounded(48, ge=0, le=1024)
    habits: int = bounded(40, ge=0, le=512)
    templates: int = bounded(12, ge=0, le=512)
    pretrained: bool = False
