"""A comparison from end to end: train what is missing, score what is unscored, and rank."""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import Timeout

from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.evaluation.completion import Keystrokes, keystrokes
from replykit.evaluation.intervals import Estimate
from replykit.evaluation.scorecard import Scorecard
from replykit.registry.bundle import WEIGHTS, Bundle, file_digest
from replykit.registry.tracking import Tracker
from replykit.registry.versions import Version, Versions
from replykit.settings import Settings
from replykit.suggesting.suggester import Suggester
from replykit.text.words import words
from replykit.workspace import Workspace, read_stored, write_stored
from replykit_jobs import side_by_side
from replykit_jobs.cache import Cache, code_digest, digest
from replykit_jobs.contenders import Contender
from replykit_jobs.corpus import Corpus
from replykit_jobs.exam import Exam
from replykit_jobs.pipeline import Pipeline
from replykit_jobs.prepare import Prepared
from replykit_jobs.report import write_report
from replykit_jobs.reporter import Reporter
from replykit_jobs.side_by_side import Built, Task, cause_of, run_tasks
from replykit_jobs.stages import Stages
from replykit_jobs.standings import FIGURES, Comparison, Standing
from replykit_jobs.store import Store

_REPLIES_FOR_A_MINUTE = 4000
_MINUTES = (0.25, 5.0)
_TYPED_TURNS = 100
_TYPED_WORDS = 1500
_SECONDS = "training_seconds"


@dataclass(frozen=True)
class Contest:
    workspace: Workspace
    corpus: Corpus
    source: dict[str, Any]  # as a `Version` has it
    role: str
    settings: Settings
    reporter: Reporter
    split: str
    max_chats: int
    at_once: int | None
    usual_epochs: int | None  # `training.epochs`, if the user leaves it alone

    def run(self, contenders: Sequence[Contender], title: str, report: Path | None) -> Comparison:
        self.reporter.begin("Opening the workspace")
        with self._only_one():
            tracker = Tracker(self.workspace)
            with Stages(Cache(self.workspace, self.reporter), self.corpus, self.role, self.settings) as stages:
                exam = Exam.set(stages, self.split, self.max_chats)
                budget = _described(self._budgeted(self.settings, exam.prepared))
                self.reporter.say(
                    f"Comparing on {len(exam.conversations):,} {exam.split} chats ({len(exam.turns):,} replies). "
                    f"Each network trains for {budget}."
                )
                entered = [replace(one, settings=self._budgeted(one.settings, exam.prepared)) for one in contenders]
                field = _Field(self, tracker, exam, entered)
                try:
                    field.run(stages)
                finally:  # or a comparison that was stopped would leave models, and no champion to answer
                    champion = self._crown(tracker, field.best())
                    stages.store.withdraw(self.workspace.root / "artifacts")  # the nodes had them only to score them
            standings = field.standings()
            if not standings:
                causes = " ".join(f"{name}: {cause}" for name, cause in field.failures().items())
                raise ReplykitError(f"No model could be scored. {causes}")
            comparison = Comparison(
                standings,
                field.failures(),
                exam.split,
                len(exam.conversations),
                len(exam.turns),
                budget,
                self._completion(standings[0], exam),
                champion,
                report or self.workspace.folder("reports") / "compare.html",
            )
            self.reporter.begin("Writing the report")
            write_report(comparison, exam, self.workspace, title)
            self._log(tracker, comparison)
        return comparison

    def _only_one(self) -> AbstractContextManager[object]:
        try:
            return self.workspace.lock("compare").acquire(blocking=False)
        except Timeout:
            raise ReplykitError("Another comparison is running in this workspace.") from None

    def _budgeted(self, settings: Settings, prepared: Prepared) -> Settings:
        """Unless the user has set a budget, it is minutes that grow with the data."""
        training = settings.training
        if training.minutes or training.epochs != self.usual_epochs:
            return settings
        minutes = min(max(round(prepared.replies["train"] / _REPLIES_FOR_A_MINUTE, 2), _MINUTES[0]), _MINUTES[1])
        return replace(settings, training=replace(training, minutes=minutes))

    def _crown(self, tracker: Tracker, best: Version | None) -> Version | None:
        with Versions.change(self.workspace) as versions:
            if best and not versions.champions:
                versions.champions.append(best.label)
                tracker.mark_champion(best)
                self.reporter.say(f"The workspace had no champion, so {best.label} is now the champion.")
            return versions.champion

    def _completion(self, best: Standing, exam: Exam) -> Keystrokes | None:
        """For the best model alone, as it takes a query for every word."""

        def measure(folder: Path) -> None:
            suggester = Suggester(Bundle.open(self.workspace.root / best.version.bundle))
            each = fmean(len(words(turn.reply)) for turn in exam.turns)
            turns = min(_TYPED_TURNS, math.ceil(_TYPED_WORDS / each))
            found = keystrokes(suggester, exam.conversations, self.role, turns)
            write_stored(folder / "keystrokes.json", 1, found._asdict())

        try:
            task, inputs = f"Measuring {best.name}'s completions", (best.version.bundle, exam.key)
            folder = Cache(self.workspace, self.reporter).stage("keystrokes", task, inputs, measure)
        except Exception as error:  # it is not worth the leaderboard
            self.reporter.say(f"Completions could not be measured. {cause_of(error)}")
            return None
        stored = read_stored(folder / "keystrokes.json", 1)
        return Keystrokes(Estimate(*stored["completion"]), Estimate(*stored["whole"]), stored["turns"])

    def _log(self, tracker: Tracker, comparison: Comparison) -> None:
        """A run for each row, so that MLflow's own table is the leaderboard."""
        shared = {"data": self.corpus.key, "reply_role": self.role, "split": comparison.split}
        shared |= {"chats": str(comparison.chats), "budget": comparison.budget}
        with tracker.run("compare", shared | {"best": comparison.standings[0].name}) as parent:
            for rank, one in enumerate(comparison.standings, 1):
                with tracker.run(f"compare: {one.name}", shared | {"version": one.version.label}, parent) as run:
                    tracker.log(run, {"rank": rank, **one.figures()})


def _described(settings: Settings) -> str:
    minutes, epochs = settings.training.minutes, settings.training.epochs
    if not minutes:
        return f"at most {epochs} epoch{'s' * (epochs != 1)}"
    time = f"{minutes:g} minutes" if minutes >= 2 else f"{round(60 * minutes, 1):g} seconds"
    return f"at most {time}" + (f" and {epochs} epoch{'s' * (epochs != 1)}" if epochs else "")


class _Field:
    """The contenders on their way. Those with the same model and settings share a key, and so all their work."""

    def __init__(self, contest: Contest, tracker: Tracker, exam: Exam, contenders: Sequence[Contender]) -> None:
        self._contest = contest
        self._workspace = contest.workspace
        self._store = Store.of(contest.workspace)
        self._reporter = contest.reporter
        self._tracker = tracker
        self._exam = exam
        self._keys = {one.name: digest(one.model, one.settings) for one in contenders}
        self._contenders = {self._keys[one.name]: one for one in reversed(contenders)}
        self._waiting: deque[Task] = deque()
        self._versions: dict[str, Version] = {}
        self._cards: dict[str, Scorecard] = {}
        self._failures: dict[str, str] = {}

    def run(self, stages: Stages) -> None:
        trained, missing = self._trained(), {}
        for key, one in reversed(self._contenders.items()):
            alike = [(v, b) for v, b in trained if v.model == one.model and _same_training(b, one.settings)]
            if same := [version for version, bundle in alike if bundle.settings.decoding == one.settings.decoding]:
                self._enter(key, same[-1])
            else:
                missing[key] = next((v for v, bundle in alike if (bundle.folder / WEIGHTS).exists()), None)
        if self._versions:
            self._reporter.say(f"Trained already: {', '.join(version.label for version in self._versions.values())}.")
        if not missing and not self._waiting:
            return
        stages.start_ray()
        # The stages come first, as their actors want every core.
        for key, twin in missing.items():
            try:
                self._waiting.append(self._training(key, twin))
            except Exception as error:
                self._fail(key, cause_of(error))
        self._reporter.begin("Training and scoring" if missing else "Scoring")
        for key, cause in run_tasks(self._waiting, self._contest.at_once):
            self._fail(key, cause)

    def best(self) -> Version | None:
        scores = {key: card.marks.value("saved@4") for key, card in self._cards.items()}
        return max(self._versions.items(), key=lambda one: scores.get(one[0], -1), default=("", None))[1]

    def failures(self) -> dict[str, str]:
        return {name: self._failures[key] for name, key in self._keys.items() if key in self._failures}

    def standings(self) -> list[Standing]:
        standings = []
        for name, key in self._keys.items():
            if card := self._cards.get(key):
                estimates = {figure: card.marks.estimate(figure) for figure in FIGURES}
                version = self._versions[key]
                standings.append(Standing(name, version, card, estimates, self._seconds(version)))
        return sorted(standings, key=lambda one: -one.estimates["saved@4"].value)

    def _trained(self) -> list[tuple[Version, Bundle]]:
        """The sound versions of this data and role, oldest first."""
        found, models = [], {one.model for one in self._contenders.values()}
        for version in Versions.read(self._workspace).registered:
            if version.data == self._contest.corpus.key and version.model in models:
                try:
                    found.append((version, Bundle.open(self._workspace.root / version.bundle)))
                except ReplykitError as error:
                    self._reporter.say(f"{version.label} cannot be used. {error}")
        return [(version, bundle) for version, bundle in found if bundle.reply_role == self._contest.role]

    def _training(self, key: str, twin: Version | None) -> Task:
        one, contest = self._contenders[key], self._contest
        pipeline = Pipeline(
            self._workspace, contest.corpus, one.model, contest.role, one.settings, Reporter(), source=contest.source
        )
        held_out = replace(pipeline, reporter=self._reporter).gather()
        scratch = self._workspace.folder("runs") / f"compare-{key}"
        self._store.remove(scratch)
        plan = pipeline.plan(scratch)
        if twin:  # its weights are those that this training would give
            plan.give(one.model, self._workspace.root / twin.bundle / WEIGHTS)
        work = partial(side_by_side.build, plan, held_out["dev"])
        return Task(key, work, partial(self._register, key, pipeline, held_out, scratch))

    def _register(
        self,
        key: str,
        pipeline: Pipeline,
        held_out: dict[str, list[Conversation]],
        scratch: Path,
        built: Built,
    ) -> None:
        bundle, epochs, seconds = built
        self._store.pull(bundle.folder)
        with self._tracker.run(pipeline.model, pipeline.described()) as run:
            for epoch in epochs:
                self._tracker.log(run, {name: epoch[name] for name in epoch if name != "number"}, epoch["number"])
            if (bundle.folder / WEIGHTS).exists():
                seconds += 0 if epochs else self._borrowed_seconds(bundle)
                self._tracker.log(run, {_SECONDS: seconds}, len(epochs))
            version = replace(pipeline, reporter=self._reporter).register(self._tracker, run, bundle, held_out)
        self._store.remove(scratch)
        self._enter(key, version)

    def _enter(self, key: str, version: Version) -> None:
        self._versions[key] = version
        exam = self._exam
        file = self._workspace.folder("cache") / f"marks-{digest(code_digest(), version.bundle, exam.key)}.json"
        if file.exists():
            self._cards[key] = Scorecard.load(file)
            return
        bundle = self._workspace.root / version.bundle
        self._store.push(bundle)
        work = partial(side_by_side.score, self._store, bundle, exam.turns, exam.exhibits, exam.screen)
        self._waiting.appendleft(Task(key, work, partial(self._keep, key, file)))

    def _keep(self, key: str, file: Path, card: Scorecard) -> None:
        card.save(file)
        self._cards[key] = card
        self._tell(key, f"saves {card.marks.value('saved@4'):.1f}% of typing")

    def _fail(self, key: str, cause: str) -> None:
        self._failures[key] = cause
        self._tell(key, f"failed. {cause.rstrip('.')}")

    def _tell(self, key: str, outcome: str) -> None:
        done = len(self._cards) + len(self._failures)
        self._reporter.say(f"[{done}/{len(self._contenders)}] {self._contenders[key].name} {outcome}.")
        self._reporter.progress(done, len(self._contenders))

    def _borrowed_seconds(self, bundle: Bundle) -> float:
        """Weights that came from another version cost what they cost there."""
        wanted = file_digest(bundle.folder / WEIGHTS)
        for version in Versions.read(self._workspace).registered:
            weights = self._workspace.root / version.bundle / WEIGHTS
            if version.data == self._contest.corpus.key and weights.exists() and file_digest(weights) == wanted:
                return self._seconds(version) or 0
        return 0

    def _seconds(self, version: Version) -> float | None:
        return self._tracker.highest(version, _SECONDS)


def _same_training(bundle: Bundle, wanted: Settings) -> bool:
    """Decoding does not change the weights, and the budget is nothing to a model that has none."""
    has = replace(bundle.settings, decoding=wanted.decoding)
    if bundle.model != "blend":
        has = replace(has, blend=wanted.blend)
    return (has if any(bundle.folder.rglob(WEIGHTS)) else replace(has, training=wanted.training)) == wanted
