"""Putting a bundle together from the stages' outputs and its trained networks."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from replykit.catalog import model_kind
from replykit.conversations.schema import Conversation
from replykit.privacy.customers import Customers
from replykit.registry.bundle import WEIGHTS, Bundle
from replykit_jobs.networks import Network, networks_of, trained_before
from replykit_jobs.prepare import Prepared
from replykit_jobs.reporter import Reporter
from replykit_jobs.retrieve import index, memories
from replykit_jobs.stages import Stages
from replykit_jobs.store import Store

if TYPE_CHECKING:
    from replykit.training.loop import Epoch

Log = Callable[["Epoch"], None]
Train = Callable[..., None]  # as `trainer.train_network`


class Lesson(NamedTuple):
    network: Network
    featurizer: Path
    shards: Path


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a bundle on any node, once the stages have run."""

    bundle: Bundle  # with no folder
    parts: list[Path]
    lessons: list[Lesson]
    replies: dict[str, int]
    store: Store
    scratch: Path  # of its checkpoints and weights, in the store

    def build(self, folder: Path, log: Log, train: Train, reporter: Reporter) -> Bundle:
        """The bundle in this node's `folder`, with its networks trained. It has yet to meet dev."""
        folder.mkdir(parents=True, exist_ok=True)
        for number, lesson in enumerate(self.lessons):  # the run's curves are its first network's
            self._weights(lesson, folder, (lambda _: None) if number else log, train, reporter)
        for part in self.parts:
            with self.store.reading(part) as here:
                shutil.copytree(here, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("base.json"))
        return replace(self.bundle, folder=folder)

    def give(self, model: str, weights: Path) -> None:
        """That network is then not trained."""
        with self.store.creating(self.scratch / model / WEIGHTS) as file:
            shutil.copy(weights, file)

    def _weights(self, lesson: Lesson, folder: Path, log: Log, train: Train, reporter: Reporter) -> None:
        from replykit_jobs.worker import Assignment  # only these models need torch

        network, store = lesson.network, self.store
        own = self.scratch / network.model
        if not store.exists(own / WEIGHTS):  # or an earlier run got this far
            reporter.begin(f"Training {network.model}")
            sizes = (self.replies["train"], "dev" in self.replies)
            job = Assignment(network.model, self.bundle.reply_role, network.settings, lesson.featurizer, *sizes, store)
            with store.borrowing(own / "draft") as draft:
                train(job, lesson.shards, own / "checkpoints", draft, reporter, log)
                self.give(network.model, draft / WEIGHTS)
        with store.opening(own / WEIGHTS) as weights:
            shutil.copy(weights, folder / network.file)


@dataclass(frozen=True)
class Assembly:
    stages: Stages
    model: str

    def gather(self) -> tuple[list[Path], list[Lesson]]:
        """Run every stage that the model needs. Gives the folders that go into its bundle, and what it must learn."""
        stages, kind = self.stages, model_kind(self.model)
        parts = [stages.repertoire(), _customers(stages)]
        parts += [index(stages)] if kind.retrieves else []
        parts += [] if kind.retrieves or kind.network else [stages.frequent()]
        replies = Prepared.read(stages.prepared()).replies["train"]
        lessons = list(map(self._lesson, networks_of(self.model, stages.settings, replies)))
        return parts + [lesson.featurizer for lesson in lessons], lessons

    def plan(self, scratch: Path) -> Blueprint:
        stages, (parts, lessons) = self.stages, self.gather()
        bundle = Bundle(Path(), self.model, stages.role, stages.settings, stages.issue())
        plan = Blueprint(bundle, parts, lessons, Prepared.read(stages.prepared()).replies, stages.store, scratch)
        for network, featurizer, _ in lessons if self.model == "blend" else ():
            wanted = replace(bundle, folder=featurizer)
            if earlier := trained_before(stages.cache.workspace, network, wanted, stages.corpus.key):
                stages.cache.reporter.say(f"Using the weights of {earlier[0]}, which has the same data and settings.")
                plan.give(network.model, earlier[1])
        return plan

    def _lesson(self, network: Network) -> Lesson:
        stages = self.stages
        featurizer = _prompter(stages) if network.model == "pretrained" else stages.featurizer()
        return Lesson(
            network, featurizer, memories(stages) if model_kind(network.model).retrieves else stages.prepared()
        )


def finish(bundle: Bundle, dev: list[Conversation], reporter: Reporter) -> None:
    """Fit what is left on dev, and seal the bundle. Ray is no longer needed."""
    from replykit.evaluation.dev_fit import fit_on_dev

    if bundle.model in ("drmn", "blend") and bundle.settings.decoding.int8:
        from replykit.suggesting.hastening import add_graphs

        reporter.begin("Exporting the networks")
        if reason := add_graphs(bundle):
            reporter.say(f"The networks were not exported, so answers on a CPU will be slower: {reason}.")
    if bundle.model == "blend":
        from replykit.suggesting.blend.revising import trace_memory

        reporter.begin("Reading the memory")
        trace_memory(bundle)
    reporter.begin("Fitting on dev")
    fit_on_dev(bundle, dev, reporter.progress)
    bundle.seal()


def _customers(stages: Stages) -> Path:
    """A folder of its own, so that a node need not fetch the shards with it."""
    prepared = stages.prepared()
    quiet = replace(stages.cache, reporter=Reporter())
    return quiet.stage("customers", "", (prepared.name,), lambda folder: Customers.load(prepared).save(folder))


def _prompter(stages: Stages) -> Path:
    from replykit.hub import model_folder
    from replykit.pretrained.prompter import Prompter

    settings, name = stages.settings, stages.settings.pretrained.model
    sizes = (settings.pretrained.prompt_tokens, settings.features.reply_words * 3 // 2)
    base = model_folder(name)
    return stages.cache.stage(
        "prompter",
        f"Reading {name}",
        (base, stages.role, sizes),
        lambda folder: Prompter.create(name, base, folder, stages.role, *sizes),
    )
