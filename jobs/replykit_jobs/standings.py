"""What a comparison gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from replykit.registry.versions import Version

if TYPE_CHECKING:
    import pandas as pd

    from replykit.evaluation.completion import Keystrokes
    from replykit.evaluation.intervals import Difference, Estimate
    from replykit.evaluation.scorecard import Scorecard

FIGURES = ("saved@4", "saved@1", "match@4", "match@1", "rouge1", "rougeL", "bleu")


@dataclass(frozen=True)
class Standing:
    name: str  # as it was asked for
    version: Version
    card: Scorecard
    estimates: dict[str, Estimate]  # of `FIGURES`
    training_seconds: float | None  # none for a model that has no weights

    def figures(self) -> dict[str, float | None]:
        from replykit.evaluation.confidence import calibration_error, confident_match

        card = self.card
        figures: dict[str, float | None] = {name: estimate.value for name, estimate in self.estimates.items()}
        for name, estimate in self.estimates.items():
            figures |= {f"{name} low": estimate.low, f"{name} high": estimate.high}
        figures |= {"confident@4": confident_match(card.marks), "calibration": calibration_error(card.marks)}
        figures |= card.diversity
        return figures | {
            "training seconds": self.training_seconds,
            "median ms": card.latency[0],
            "p95 ms": card.latency[1],
        }


@dataclass(frozen=True)
class Comparison:
    standings: list[Standing]  # best first, by saved@4
    failures: dict[str, str]  # by name, why
    split: str
    chats: int
    replies: int
    budget: str
    completion: Keystrokes | None  # of the best model
    champion: Version | None
    report: Path

    def table(self) -> pd.DataFrame:
        import pandas as pd

        rows = {one.name: {"version": one.version.label, **one.figures()} for one in self.standings}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def difference(self, first: str, second: str, figure: str = "saved@4") -> Difference:
        """How far one model is ahead of another on the same chats, in any figure but BLEU."""
        from replykit.evaluation.intervals import paired

        marks = {one.name: one.card.marks for one in self.standings}
        (ahead, wholes), (behind, _) = marks[first].sums(figure), marks[second].sums(figure)
        return paired(ahead, behind, wholes)

    def gaps(self) -> dict[str, Difference]:
        """Each other model's saved@4 less the best one's. The p-values allow for there being several tests."""
        from replykit.evaluation.intervals import holm

        gaps = {one.name: self.difference(one.name, self.standings[0].name) for one in self.standings[1:]}
        ps = holm([gap.p for gap in gaps.values()])
        return {name: gap._replace(p=p) for (name, gap), p in zip(gaps.items(), ps, strict=True)}

    def variants(self) -> list[tuple[str, str]]:
        """Each model and a variant of it, such as `drmn` and `drmn-no-esm`, or `ranker` and `ranker+...`."""
        names = [one.name for one in self.standings]
        return [(base, name) for base in names for name in names if name.startswith((f"{base}+", f"{base}-"))]
