"""Ray tasks that each train or score one model on one core, so that equal minutes buy equal work."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import psutil
import ray

from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.evaluation.exhibits import Screen
from replykit.evaluation.replay import Due
from replykit.evaluation.scorecard import Scorecard
from replykit.registry.bundle import Bundle
from replykit_jobs.assembly import Blueprint, Log, finish
from replykit_jobs.cluster import last_line
from replykit_jobs.nodes import other_nodes
from replykit_jobs.reporter import Reporter
from replykit_jobs.store import Store

if TYPE_CHECKING:
    from replykit.training.loop import Epoch
    from replykit_jobs.worker import Assignment

_MEMORY_EACH = 3 << 29
_SHARING_A_GPU = 4
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Task(NamedTuple):
    key: str
    work: Callable[[], Any]
    then: Callable[[Any], None]  # on the driver, with the result


def places_for(at_once: int | None) -> tuple[int, float]:
    """How many run side by side, and the share of a GPU that each gets."""
    resources = ray.cluster_resources()
    gpus, cores = int(resources.get("GPU", 0)), int(resources.get("CPU", 1))
    memory = resources.get("memory", 0) if other_nodes() else psutil.virtual_memory().available
    places = max(min(at_once or gpus * _SHARING_A_GPU or int(memory // _MEMORY_EACH), cores), 1)
    return places, 1000 // math.ceil(places / gpus) / 1000 if gpus else 0


def run_tasks(waiting: deque[Task], at_once: int | None) -> Iterator[tuple[str, str]]:
    """Yields the key and the cause of each that fails. `then` may add more to `waiting`."""
    places, share = places_for(at_once)
    remote = _call.options(num_cpus=1, num_gpus=share, runtime_env={"env_vars": _ENVIRONMENT})
    running: dict[Any, Task] = {}
    try:
        while waiting or running:
            while waiting and len(running) < places:
                task = waiting.popleft()
                running[remote.remote(task.work)] = task
            for done in ray.wait(list(running), timeout=1)[0]:
                task = running.pop(done)
                try:
                    task.then(ray.get(done))
                except Exception as error:  # whatever ends one model must not end the others
                    yield task.key, cause_of(error)
    finally:
        for left in running:  # on the caller's own cluster they would run on
            ray.cancel(left, force=True)


def cause_of(error: BaseException) -> str:
    cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
    if isinstance(cause, ray.exceptions.WorkerCrashedError | ray.exceptions.OutOfMemoryError):
        return "Its process died, perhaps for want of memory. Try a smaller --at-once."
    return str(cause) if isinstance(cause, ReplykitError) else f"{type(cause).__name__}: {last_line(cause)}"


@ray.remote(max_retries=0, max_calls=0)
def _call(work: Callable[[], Any]) -> Any:
    try:
        return work()
    finally:
        if torch := sys.modules.get("torch"):  # the process is kept for the next model, as its imports are slow
            torch.cuda.empty_cache()


class Built(NamedTuple):
    bundle: Bundle
    epochs: list[dict[str, Any]]  # of its first network; none if those weights were there already
    seconds: float  # of training, for all its networks


def build(plan: Blueprint, dev: list[Conversation]) -> Built:
    """The bundle is left in the store."""
    epochs: list[dict[str, Any]] = []
    seconds: dict[str, float] = {}

    def train(job: Assignment, shards: Path, checkpoints: Path, folder: Path, reporter: object, log: Log) -> None:
        from replykit_jobs.worker import train_here

        def note(epoch: Epoch) -> None:
            seconds[job.model] = epoch.training_seconds
            log(epoch)

        train_here(job, shards, folder, note)

    with plan.store.writing(plan.scratch / "bundle") as here:
        finish(plan.build(here, lambda epoch: epochs.append(asdict(epoch)), train, Reporter()), dev, Reporter())
    return Built(replace(plan.bundle, folder=plan.scratch / "bundle"), epochs, sum(seconds.values()))


def score(store: Store, bundle: Path, turns: list[Due], exhibits: list[int], screen: Screen) -> Scorecard:
    with store.reading(bundle) as here:
        return Scorecard.of(Bundle.open(here), turns, exhibits, screen)
