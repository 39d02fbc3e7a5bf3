"""From conversations to a registered model: the whole way of the data."""

import shutil
import time
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from replykit.conversations.schema import Conversation
from replykit.conversations.splits import COPY
from replykit.errors import ReplykitError
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.redaction import redact_conversation
from replykit.readers.sources import SPLITS
from replykit.registry.bundle import Bundle
from replykit.registry.held_out import HeldOut
from replykit.registry.tracking import Tracker
from replykit.registry.versions import Version, Versions
from replykit.settings import Settings
from replykit.suggesting.suggester import Suggester
from replykit.templates.book import TemplateBook
from replykit.templates.mined import load_mined
from replykit.workspace import Workspace
from replykit_jobs.assembly import Assembly, Blueprint, Log, Train, finish
from replykit_jobs.cache import Cache, code_digest, digest
from replykit_jobs.corpus import Corpus
from replykit_jobs.prepare import Prepared
from replykit_jobs.reporter import Reporter
from replykit_jobs.result import Trained
from replykit_jobs.scale import FOUND, Scale
from replykit_jobs.stages import Stages
from replykit_jobs.store import Store

if TYPE_CHECKING:
    from replykit.training.loop import Epoch

_ENOUGH_TO_JUDGE = 20

Splits = dict[str, list[Conversation]]  # dev and test


@dataclass(frozen=True)
class Pipeline:
    workspace: Workspace
    corpus: Corpus
    model: str
    role: str
    settings: Settings
    reporter: Reporter
    issue: str = ""
    source: dict[str, Any] = field(default_factory=dict)  # as a `Version` has it
    scale: Scale = FOUND
    top_k: int = 0  # as `Stages` takes it

    def run(self, scratch: Path | None = None, parent: str | None = None) -> Trained:
        """Nothing is registered unless every step succeeds. A sweep gives its winner's `scratch`, and its own run."""
        started = time.monotonic()
        self.reporter.begin("Opening the workspace")
        tracker, described = Tracker(self.workspace), self.described()
        key = digest(code_digest(), described)
        scratch = scratch or self.workspace.folder("runs") / key
        with self.only_run(key), tracker.run(self.model, described, parent) as run:
            bundle, held_out = self._build(scratch, lambda epoch: tracker.log(run, _curves(epoch), epoch.number), None)
            suggester = Suggester(bundle)
            scores = {split: self._judge(suggester, chats, f"Scoring on {split}") for split, chats in held_out.items()}
            figures = {split: found for split, found in scores.items() if found}
            tracker.log(run, {f"{split}/{name}": v for split, found in figures.items() for name, v in found.items()})
            key = self.dev_key(held_out)
            rival = self._incumbent_on(key, held_out["dev"], bundle.issue) if scores["dev"] else None
            version = self.register(tracker, run, bundle, held_out, scores["dev"].get("saved@4"), go_live=True)
            with Versions.change(self.workspace) as versions:
                for other in versions.registered:
                    if rival and other.label == rival[0]:
                        other.dev_scores[key] = rival[1]
                champion = versions.incumbent(version.issue) or version
            Store.of(self.workspace).remove(scratch)
            seconds = time.monotonic() - started
            tracker.log(run, {"seconds": seconds})
        return Trained(version, figures, champion, champion.dev_scores.get(key), seconds)

    def described(self) -> dict[str, Any]:
        chosen = {"model": self.model, "reply_role": self.role, "issue": self.issue, "data": self.corpus.key}
        return chosen | self.settings.flat()

    def dev_key(self, held_out: Splits) -> str:
        return digest(self.role, *(chat.model_dump_json() for chat in held_out["dev"]))

    def gather(self) -> Splits:
        """Run every cached stage that the model needs."""
        with self._stages() as stages:
            Assembly(stages, self.model).gather()
            return self._held_out(Prepared.read(stages.prepared()))

    def prepare(self) -> None:
        """As `gather`, for a caller that goes no further."""
        with self.only_run(digest(code_digest(), self.described())), self._stages() as stages:
            self._describe(Prepared.read(stages.prepared()))
            Assembly(stages, self.model).gather()

    def plan(self, scratch: Path) -> Blueprint:
        """For another node to build. `scratch` is in the workspace."""
        with self._stages() as stages:
            return Assembly(stages, self.model).plan(scratch)

    def build(self, scratch: Path, log: Log, train: Train | None = None) -> Bundle:
        """A sealed bundle. After `gather`, and with a `train` in the place of Ray Train, it needs no Ray."""
        return self._build(scratch, log, train)[0]

    def register(
        self,
        tracker: Tracker,
        run: str,
        bundle: Bundle,
        held_out: Splits,
        dev_score: float | None = None,
        go_live: bool = False,
    ) -> Version:
        """With `go_live`, a workspace's first model becomes its champion, and an issue's first answers for it."""
        key, mined, public = self.dev_key(held_out), load_mined(bundle.folder), Lexicon.load(bundle.folder).values
        dev = (redact_conversation(chat, self.settings.privacy, public) for chat in held_out["dev"])
        if self.settings.privacy.redact:
            HeldOut(self.workspace).write(key, dev)
        with Versions.change(self.workspace) as versions:
            scores = {} if dev_score is None else {key: dev_score}
            version = replace(
                tracker.register(run, bundle), dev_scores=scores, data=self.corpus.key, source=self.source
            )
            (versions.add if go_live else versions.registered.append)(version)
            if versions.champions == [version.label]:
                tracker.mark_champion(version)
        try:
            if self.settings.privacy.redact:
                TemplateBook(self.workspace).merge(mined, self.role)
        except ReplykitError as error:  # a slip in that file must not cost us the model
            self.reporter.say(f"The new templates were not added. {error}")
        return version

    def only_run(self, key: str) -> AbstractContextManager[object]:
        """While it is held, `erase` knows that chats are being worked on."""
        try:
            return self.workspace.lock(key).acquire(blocking=False)
        except Timeout:
            raise ReplykitError("The same training is already running in this workspace.") from None

    def _stages(self) -> Stages:
        return Stages(
            Cache(self.workspace, self.reporter), self.corpus, self.role, self.settings, self.issue, self.top_k
        )

    def _held_out(self, prepared: Prepared) -> Splits:
        return {split: self.corpus.pick(places) for split, places in prepared.held_out.items()}

    def _build(self, scratch: Path, log: Log, train: Train | None) -> tuple[Bundle, Splits]:
        with self._stages() as stages:
            prepared = Prepared.read(stages.prepared())
            self._describe(prepared)
            held_out = self._held_out(prepared)
            shutil.rmtree(scratch / "bundle", ignore_errors=True)
            plan = Assembly(stages, self.model).plan(scratch)
            bundle = plan.build(scratch / "bundle", log, train or partial(self._on_ray, stages), self.reporter)
        finish(bundle, held_out["dev"], self.reporter)
        return bundle, held_out

    def _on_ray(self, stages: Stages, *arguments: Any) -> None:
        from replykit_jobs.trainer import train_network  # only these models need torch

        stages.start_ray()
        train_network(*arguments, scale=self.scale)  # type: ignore[misc]

    def _describe(self, prepared: Prepared) -> None:
        sizes = (
            f"{split} {prepared.chats[split]:,} chats ({prepared.replies[split]:,} replies)"
            for split in SPLITS
            if split in prepared.chats
        )
        self.reporter.say(f"Data: {', '.join(sizes)}.")
        if not self.settings.privacy.redact:
            self.reporter.say("Redaction is off: this model may show one customer's details to another.")
        if copies := prepared.chats.get(COPY):
            self.reporter.say(f"Left out of training, as duplicates of dev or test chats: {copies:,}.")
        if prepared.chats.get("dev", 0) < _ENOUGH_TO_JUDGE:
            self.reporter.say(
                f"Fewer than {_ENOUGH_TO_JUDGE} chats are held out: too few to judge a model. Expect few "
                f"suggestions, as a word is used only once {self.settings.privacy.min_customers} customers have had it."
            )

    def _judge(self, suggester: Suggester, chats: list[Conversation], task: str) -> dict[str, float]:
        from replykit.evaluation.replay import evaluate  # kept out of memory until Ray has stopped

        if not chats:
            return {}
        self.reporter.begin(task)
        figures = evaluate(suggester, chats, self.role, self.reporter.progress)
        if degraded := figures.pop("degraded", 0):
            self.reporter.say(f"The search server failed, so {degraded:,} answers came from the embedded index.")
        return figures

    def _incumbent_on(self, dev_key: str, dev: list[Conversation], issue: str) -> tuple[str, float] | None:
        """The label and score of the version that answers now, if it has not met this dev data before."""
        champion = Versions.read(self.workspace).incumbent(issue)
        if champion is None or dev_key in champion.dev_scores:
            return None
        try:
            suggester = Suggester(Bundle.open(self.workspace.root / champion.bundle))
        except ReplykitError as error:  # a damaged champion must not cost us its replacement
            self.reporter.say(f"The champion could not be scored. {error}")
            return None
        return champion.label, self._judge(suggester, dev, "Scoring the champion on dev")["saved@4"]


def _curves(epoch: Epoch) -> dict[str, float | None]:
    return {name: value for name, value in asdict(epoch).items() if name != "number"}
