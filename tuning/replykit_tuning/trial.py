"""One trial: it builds a bundle on its node, scores it on dev, and leaves only its weights."""

import json
import os
import queue
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

import ray
from ray.tune import Trainable

from replykit.conversations.schema import Conversation
from replykit.suggesting.suggester import Suggester
from replykit_jobs.assembly import Blueprint, Log, finish
from replykit_jobs.reporter import Reporter
from replykit_jobs.scale import Scale
from replykit_jobs.side_by_side import cause_of
from replykit_tuning.record import MILESTONES

if TYPE_CHECKING:
    from replykit_jobs.worker import Assignment

_SECONDS_BETWEEN_ANSWERS = 3  # a step that did not end would keep Tune from stopping the trial
_SECONDS_TO_STOP = 90


@dataclass(frozen=True)
class Brief:
    plans: dict[int, Blueprint]  # by the trial's number
    dev: list[Conversation]
    scale: Scale


class TrialActor(Trainable):
    """A class, as Tune kills a function's process before it can give back its Ray Train workers."""

    def setup(self, config: dict[str, Any], brief: Brief | None = None) -> None:
        assert brief, "it comes through `tune.with_parameters`"
        self._brief = brief
        self._start(config["number"])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """The process is kept for the next trial, as its imports are slow."""
        self.cleanup()
        self._start(new_config["number"])
        return True

    def step(self) -> dict[str, Any]:
        try:
            kind, content = self._news.waiting.get(timeout=_SECONDS_BETWEEN_ANSWERS)
        except queue.Empty:
            kind, content = "", None
        return {"kind": kind, "content": json.dumps(content), "done": kind in ("finished", "failed")}

    def cleanup(self) -> None:
        self._news.unwanted.set()
        self._thread.join(_SECONDS_TO_STOP)

    def _start(self, number: int) -> None:
        self._news = _News()
        self._thread = Thread(target=_attempt, args=(self._brief, number, self._news), daemon=True)
        self._thread.start()


class _Unwanted(Exception):
    pass


class _News(Reporter):
    def __init__(self) -> None:
        self.waiting: queue.Queue[tuple[str, Any]] = queue.Queue()
        self.unwanted = Event()

    def progress(self, done: int, total: int) -> None:
        if self.unwanted.is_set():
            raise _Unwanted

    def say(self, line: str) -> None:
        self.progress(0, 0)
        if not line.startswith("Epoch"):  # those go to MLflow
            self.waiting.put(("line", line))

    def milestone(self, share: float, dev_loss: float) -> None:
        self.waiting.put(("milestone", (str(share), dev_loss)))


def _attempt(brief: Brief, number: int, news: _News) -> None:
    try:
        news.waiting.put(("finished", _figures(brief, brief.plans[number], news)))
    except Exception as error:  # whatever ends one trial must not end the others
        news.waiting.put(("failed", cause_of(error)))


def _figures(brief: Brief, plan: Blueprint, news: _News) -> dict[str, float]:
    from replykit.evaluation.replay import evaluate

    if not ray.get_gpu_ids():  # or torch would take one that was not given to it
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    def train(job: Assignment, shards: Path, checkpoints: Path, folder: Path, reporter: Reporter, log: Log) -> None:
        first = job.model == plan.lessons[0].network.model
        job = replace(job, milestones=MILESTONES * first, checkpoint_minutes=brief.scale.checkpoint_minutes)
        if (brief.scale.workers or 1) > 1:
            from replykit_jobs.trainer import train_network

            train_network(job, shards, checkpoints, folder, reporter, log, brief.scale)
        else:
            from replykit_jobs.worker import train_here

            train_here(job, shards, folder, log, checkpoints, reporter)

    with plan.store.borrowing(plan.scratch / "tried") as here:
        bundle = plan.build(here, lambda epoch: news.waiting.put(("epoch", asdict(epoch))), train, news)
        if bundle.model == "blend":  # the others choose the same replies without it
            finish(bundle, brief.dev, news)
        return evaluate(Suggester(bundle), brief.dev, on_reply=news.progress)
