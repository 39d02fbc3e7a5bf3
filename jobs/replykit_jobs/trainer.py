"""The third stage: Ray Train runs the loop, and the driver follows it."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import ray
from ray.train import CheckpointConfig, FailureConfig, Result, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer
from ray.util.queue import Empty, Queue

from replykit.errors import ReplykitError
from replykit.registry.bundle import WEIGHTS
from replykit.training.loop import Epoch
from replykit_jobs.cluster import free_cpus, last_line
from replykit_jobs.reporter import Reporter
from replykit_jobs.shards import read_shards
from replykit_jobs.worker import Assignment, work

_MAX_THREADS = 16  # the products are too small for more
_RESTARTS = 2
# By default glibc hands each step's tensors back to the system, and the next step waits for fresh pages.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


class _Alone(TorchConfig):
    """One worker needs no process group, whose store would listen on every interface with no key."""

    @property
    def backend_cls(self) -> type[Backend]:
        return Backend


def train_network(
    job: Assignment, shards: Path, checkpoints: Path, bundle: Path, reporter: Reporter, log: Callable[[Epoch], None]
) -> None:
    """Put the best weights in `bundle`. A run that finds `checkpoints` from an earlier one goes on from there."""
    events = Queue(actor_options={"num_cpus": 0})
    trainer = _trainer(job, shards, checkpoints, events)
    outcome: Future[Result] = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            outcome.set_exception(error)

    # Off the main thread, Ray Train leaves Ctrl-C to us.
    Thread(target=fit, daemon=True).start()
    for kind, content in _follow(events, outcome):
        if kind == "error":
            raise ReplykitError(content)
        if kind == "step":
            reporter.progress(*content)
        elif kind == "epoch":
            log(Epoch(**content))
            reporter.say(_describe(Epoch(**content)))
        else:
            reporter.say(f"Going on from the checkpoint of epoch {len(content)}.")
            for epoch in content:
                log(Epoch(**epoch))
    try:
        checkpoint = outcome.result().checkpoint
    except TrainingFailedError as error:
        raise ReplykitError(f"Training failed, and goes on if you run it again: {last_line(error)}") from error
    assert checkpoint, "every epoch reports one"
    with checkpoint.as_directory() as folder:
        shutil.copy(Path(folder, WEIGHTS), bundle)


def _trainer(job: Assignment, shards: Path, checkpoints: Path, events: Queue) -> TorchTrainer:
    # Read beforehand: with the worker holding every CPU, a streamed read would wait for ever.
    datasets = {"train": read_shards(shards, "train").random_shuffle(seed=job.settings.training.seed).materialize()}
    if job.has_dev:
        datasets["dev"] = read_shards(shards, "dev").materialize()
    threads = min(free_cpus(), _MAX_THREADS)
    use_gpu = ray.available_resources().get("GPU", 0) >= 1
    return TorchTrainer(
        work,
        train_loop_config={"assignment": job, "events": events, "threads": threads},
        torch_config=_Alone(),
        datasets=datasets,
        scaling_config=ScalingConfig(num_workers=1, use_gpu=use_gpu, resources_per_worker={"CPU": threads}),
        run_config=RunConfig(
            name=checkpoints.name,
            storage_path=str(checkpoints.parent),
            checkpoint_config=CheckpointConfig(num_to_keep=1),
            worker_runtime_env={"env_vars": _KEEP_MEMORY},  # type: ignore[call-arg]
            failure_config=FailureConfig(max_failures=_RESTARTS),
        ),
    )


def _follow(events: Queue, outcome: Future[Result]) -> Iterator[tuple[str, Any]]:
    while not (outcome.done() and events.empty()):
        with suppress(Empty):
            yield events.get(timeout=1.5)


def _describe(epoch: Epoch) -> str:
    dev = "" if epoch.dev_loss is None else f", dev {epoch.dev_loss:.3f}"
    return f"Epoch {epoch.number:2}: loss {epoch.train_loss:.3f}{dev}, {epoch.replies_per_second:.0f} replies/s"
