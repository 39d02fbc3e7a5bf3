"""What a training gives back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from replykit.registry.versions import Version

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Trained:
    version: Version
    figures: dict[str, dict[str, float]]  # by split
    champion: Version
    champion_saved: float | None  # its saved@4 on the same dev data
    seconds: float

    def table(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame.from_dict(self.figures, orient="index")
