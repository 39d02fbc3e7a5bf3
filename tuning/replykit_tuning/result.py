"""What a sweep gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from replykit_jobs.result import Trained
from replykit_tuning.record import Trial

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Tuned:
    trained: Trained  # the winner, as it was registered
    trials: list[Trial]
    best: Trial
    plot: Path

    def table(self) -> pd.DataFrame:
        """The best first."""
        import pandas as pd

        rows = [
            {"trial": one.number, **one.point, "saved@4": one.saved, "early loss": one.early_loss}
            | {"seconds": round(one.seconds), "outcome": one.outcome}
            for one in self.trials
        ]
        table = pd.DataFrame(rows).astype({"saved@4": float, "early loss": float})
        return table.sort_values(["saved@4", "early loss"], ascending=[False, True], kind="stable").set_index("trial")
