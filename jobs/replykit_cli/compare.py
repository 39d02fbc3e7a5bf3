"""`replykit compare`."""

from argparse import Namespace
from collections.abc import Sequence

from replykit.errors import ReplykitError
from replykit_cli.learning import learning_options
from replykit_cli.terminal import Terminal
from replykit_cli.train import workspace_option
from replykit_jobs import Comparison, compare
from replykit_jobs.standings import FIGURES

_LEVEL = 0.05


def run(args: Namespace) -> None:
    with Terminal() as terminal:
        comparison = compare(
            args.data,
            models=args.models,
            split=args.split,
            max_chats=args.max_chats,
            at_once=args.at_once,
            report=args.report,
            reporter=terminal,
            **learning_options(args),
        )
    show(comparison, args.workspace)
    if comparison.failures:
        causes = "".join(f"\n  {name}: {cause}" for name, cause in comparison.failures.items())
        raise ReplykitError(f"Some models failed. The same command tries only those again.{causes}")


def show(comparison: Comparison, workspace: str | None) -> None:
    best, gaps = comparison.standings[0], comparison.gaps()
    rows = [["model", "saved@4", "95% interval", *FIGURES[1:], "train s", "ms"]]
    for one in comparison.standings:
        saved, *others = one.estimates.values()
        close = "*" if one.name in gaps and gaps[one.name].p >= _LEVEL else ""
        interval = "-" if saved.low is None else f"{saved.low:.1f} to {saved.high:.1f}"
        seconds = "-" if one.training_seconds is None else f"{one.training_seconds:.0f}"
        values = [f"{estimate.value:.1f}" for estimate in others]
        rows.append([one.name, f"{close}{saved.value:.1f}", interval, *values, seconds, f"{one.card.latency[0]:.0f}"])
    print(f"\n{_aligned(rows)}\n")
    if any(gap.p >= _LEVEL for gap in gaps.values()):
        print(f"* These {comparison.chats:,} chats cannot tell it apart from {best.name}.")
    for base, variant in comparison.variants():
        found = {figure: comparison.difference(base, variant, figure) for figure in ("saved@4", "match@4")}
        ahead = (f"{name} {one.value:+.1f} ({one.low:+.1f} to {one.high:+.1f})" for name, one in found.items())
        if found["saved@4"].low is not None:
            print(f"{base} against {variant}: {', '.join(ahead)}")
    print(f"Report: {comparison.report}")
    if comparison.champion and comparison.champion.label != best.version.label:
        print(f"To make {best.name} the champion: replykit promote {best.version.label}{workspace_option(workspace)}")


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)]) for name, *cells in rows
    )
