"""Training, for Python callers and the command line alike."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from replykit.catalog import model_kind
from replykit.errors import ReplykitError
from replykit.readers.options import ReadOptions
from replykit.readers.report import Report
from replykit.registry.versions import Versions
from replykit.workspace import Workspace
from replykit_jobs.corpus import Corpus, write_sample
from replykit_jobs.recipes import read_settings
from replykit_jobs.reporter import Reporter
from replykit_jobs.result import Trained


def train(
    data: str | Path | None = None,
    *,
    model: str = "drmn",
    reply_role: str = "agent",
    recipe: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    read_options: ReadOptions | None = None,
    reporter: Reporter | None = None,
) -> Trained:
    """Train, score and register a model. With no `data`, it learns from the synthetic sample."""
    reporter = reporter or Reporter()
    model_kind(model)
    chosen = read_settings(recipe, settings, sample=data is None)
    place = Workspace.find(workspace)
    _check_lasting(place)
    Versions.read(place)  # a workspace that cannot be read is better refused now than after training
    role = reply_role.strip().lower()
    if data is None:
        reporter.say("Using the built-in synthetic sample.")
    reporter.begin("Checking the data")
    report = Report()
    corpus = Corpus.check(write_sample(place) if data is None else data, role, read_options or ReadOptions(), report)
    reporter.say(str(report))

    from replykit_jobs.pipeline import Pipeline  # Ray and MLflow take seconds, which bad input should not wait

    return Pipeline(place, corpus, model, role, chosen, reporter).run()


def _check_lasting(workspace: Workspace) -> None:
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and "working_dir_files" in workspace.root.parts:
        raise ReplykitError(
            "The workspace lies in Ray's temporary copy of --working-dir, and would be deleted with it. "
            "Give --workspace an absolute path."
        )
