"""Comparing models, for Python callers and the command line alike."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from replykit.errors import ReplykitError
from replykit.readers.options import ReadOptions
from replykit_jobs.api import source_of
from replykit_jobs.contenders import read_contenders
from replykit_jobs.intake import open_workspace, output_file, read_corpus
from replykit_jobs.recipes import read_settings
from replykit_jobs.reporter import Reporter
from replykit_jobs.standings import Comparison

if TYPE_CHECKING:
    from replykit.settings import Settings


def compare(
    data: str | Path | None = None,
    *,
    models: str | Iterable[str] | None = None,
    reply_role: str = "agent",
    recipe: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    read_options: ReadOptions | None = None,
    split: str = "test",
    max_chats: int = 500,
    at_once: int | None = None,
    report: str | Path | None = None,
    reporter: Reporter | None = None,
) -> Comparison:
    """Train the models that are missing, score them all on the same chats, and write the report.

    A model that fails is in the result's `failures`. With no `data`, it uses the synthetic sample.
    """

    def settings_with(own: Mapping[str, Any]) -> Settings:
        return read_settings(recipe, {**(settings or {}), **own}, sample=data is None)

    reporter = reporter or Reporter()
    contenders = read_contenders(models, settings_with)
    if split not in ("dev", "test"):
        raise ReplykitError(f"Models are compared on dev or test, not on {split!r}.")
    if max_chats < 1 or (at_once is not None and at_once < 1):
        raise ReplykitError("--max-chats and --at-once must be at least 1.")
    place = open_workspace(workspace, reporter)
    page = output_file(report, "--report")
    role, options = reply_role.strip().lower(), read_options or ReadOptions()
    corpus = read_corpus(data, role, options, place, reporter)

    from replykit_jobs.contest import Contest  # Ray and MLflow take seconds, which bad input should not wait

    usual_epochs = read_settings(sample=data is None).training.epochs
    contest = Contest(
        place,
        corpus,
        source_of(data, options),
        role,
        settings_with({}),
        reporter,
        split,
        max_chats,
        at_once,
        usual_epochs,
    )
    return contest.run(contenders, "the synthetic sample" if data is None else Path(data).name or "chats", page)
