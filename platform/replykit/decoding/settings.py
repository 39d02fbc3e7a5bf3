"""How replies are searched for."""

from dataclasses import dataclass
from typing import Literal

from replykit.bounds import bounded


@dataclass(frozen=True)
class DecodingSettings:
    method: Literal["sample", "beam"] = "sample"
    samples: int = bounded(64, ge=1, le=1024)
    temperature: float = bounded(0.8, gt=0)
    beams: int = bounded(4, ge=1, le=64)
    neighbours: int = bounded(50, ge=1, le=1024)
    trust: float = bounded(1.0, ge=0)
    threshold: float = bounded(0.0, ge=0, le=1)
    idle_seconds: int = bounded(120, ge=1)
    int8: bool = True
