"""Preparing and training, for Python callers and the command line alike."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from replykit.catalog import model_kind
from replykit.hub import model_folder
from replykit.readers.options import ReadOptions
from replykit.settings import Settings
from replykit.storage.s3 import is_s3
from replykit_jobs.intake import open_workspace, read_corpus, room_for
from replykit_jobs.recipes import read_settings
from replykit_jobs.reporter import Reporter
from replykit_jobs.result import Trained
from replykit_jobs.scale import FOUND, Scale

if TYPE_CHECKING:
    from replykit_jobs.pipeline import Pipeline


def train(
    data: str | Path | None = None,
    *,
    model: str = "drmn",
    reply_role: str = "agent",
    issue: str | None = None,
    recipe: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    read_options: ReadOptions | None = None,
    scale: Scale = FOUND,
    reporter: Reporter | None = None,
) -> Trained:
    """Train, score and register a model. With no `data`, it learns from the synthetic sample."""
    model_kind(model)
    chosen = read_settings(recipe, settings, sample=data is None)
    with checked(data, model, reply_role, issue, chosen, workspace, read_options, scale, reporter) as pipeline:
        return pipeline.run()


def prepare_for(
    data: str | Path | None = None,
    *,
    model: str = "drmn",
    reply_role: str = "agent",
    issue: str | None = None,
    recipe: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    read_options: ReadOptions | None = None,
    reporter: Reporter | None = None,
) -> None:
    """Run the stages that `train` would, so that it finds them in the cache. They need no GPU."""
    model_kind(model)
    chosen = read_settings(recipe, settings, sample=data is None)
    with checked(data, model, reply_role, issue, chosen, workspace, read_options, FOUND, reporter) as pipeline:
        pipeline.prepare()


@contextmanager
def checked(
    data: str | Path | None,
    model: str,
    reply_role: str,
    issue: str | None,
    settings: Settings,
    workspace: str | Path | None,
    read_options: ReadOptions | None,
    scale: Scale,
    reporter: Reporter | None,
) -> Iterator[Pipeline]:
    """A pipeline, once all that can be checked beforehand has been."""
    reporter, options, role = reporter or Reporter(), read_options or ReadOptions(), reply_role.strip().lower()
    place = open_workspace(workspace, reporter)
    with room_for(scale, settings.training.batch_size):
        corpus = read_corpus(data, role, options, place, reporter)
        if model == "pretrained" or (model == "blend" and settings.blend.pretrained):
            model_folder(settings.pretrained.model)  # one that cannot be had is better refused now

        from replykit_jobs.pipeline import Pipeline  # Ray and MLflow take seconds, which bad input should not wait

        yield Pipeline(place, corpus, model, role, settings, reporter, issue or "", source_of(data, options), scale)


def source_of(data: str | Path | None, options: ReadOptions) -> dict[str, Any]:
    """What a version keeps of its data, to be trained on it again."""
    lasting = data if data is None or is_s3(data) else str(Path(data).expanduser().absolute())
    return {"data": lasting, "read_options": asdict(options)}
