"""MLflow: runs with their settings and curves, and registered versions. No other module imports it."""

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from replykit.environment import environment
from replykit.errors import ReplykitError
from replykit.registry.bundle import Bundle
from replykit.registry.versions import Version, Versions
from replykit.storage.elsewhere import Elsewhere, Upload
from replykit.storage.s3 import S3Path, is_s3
from replykit.workspace import Workspace

# Read when MLflow is imported. Without them it sends telemetry and fetches a model catalogue.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_CONFIGURE_LOGGING", "false")
# By default a server that is down is retried for minutes, in silence.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

VARIABLE = "MLFLOW_TRACKING_URI"
_EXPERIMENT = "replykit"
_CHAMPION = "champion"
_BUNDLE = "bundle"
_FIRST_CALL = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "10", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}

_log = logging.getLogger(__name__)


class Tracker:
    """The workspace's own database, or the server at `MLFLOW_TRACKING_URI`. The workspace keeps every bundle."""

    def __init__(self, workspace: Workspace, server: str | None = None) -> None:
        """`server` overrides the variable. An empty one means the workspace's database."""
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._workspace = workspace
        self._uri = os.environ.get(VARIABLE, "")
        if server is not None and server != _without_login(self._uri):
            self._uri = server
        self.server = _without_login(self._uri)
        self._warned = False
        if self.server:
            with self._answering(), environment(_FIRST_CALL):
                self._open(self._uri, os.environ.get("MLFLOW_EXPERIMENT_NAME") or _EXPERIMENT, None)
        else:
            with workspace.lock("mlflow"):  # two processes that create the database at once both crash
                uri = f"sqlite:///{quote(str(self._database()))}"
                self._open(uri, _EXPERIMENT, workspace.folder("artifacts").as_uri())

    @classmethod
    def holding(cls, workspace: Workspace, version: Version) -> Tracker:
        """Where that version was registered, whatever the variable says now."""
        upload = Elsewhere.read(workspace).uploads.get(run_of(version))
        return cls(workspace, upload.server if upload else "")

    def _open(self, uri: str, name: str, artifacts: str | None) -> None:
        self.client = MlflowClient(tracking_uri=uri, registry_uri=uri)
        experiment = self.client.get_experiment_by_name(name)
        self._experiment = experiment.experiment_id if experiment else self.client.create_experiment(name, artifacts)

    def _database(self) -> Path:
        """A first run that is cut short leaves a half-made database, so it is made under another name."""
        database = self._workspace.root / "mlflow.db"
        if not database.exists():
            draft = self._workspace.root / f".mlflow.{time.time_ns()}.db"
            try:
                MlflowClient(tracking_uri=f"sqlite:///{quote(str(draft))}").search_experiments()
                draft.rename(database)
            finally:
                draft.unlink(missing_ok=True)
        return database

    def start(self, name: str, settings: Mapping[str, Any], parent: str | None = None) -> str:
        with self._answering():
            tags = {"mlflow.parentRunId": parent} if parent else None
            run = self.client.create_run(self._experiment, run_name=name, tags=tags).info.run_id
            self.client.log_batch(run, params=[Param(key, str(value)) for key, value in settings.items()])
        return run

    def reopen(self, run: str) -> bool:
        """False if there is no such run here."""
        with self._answering(), _unless_missing():
            if self.client.get_run(run).info.lifecycle_stage == "active":
                self.client.update_run(run, "RUNNING")
                return True
        return False

    def end(self, run: str, status: str) -> None:
        """`status` is FINISHED, FAILED or KILLED."""
        with self._if_possible():
            self.client.set_terminated(run, status)

    @contextmanager
    def run(self, name: str, settings: Mapping[str, Any], parent: str | None = None) -> Iterator[str]:
        with self.ending(self.start(name, settings, parent)) as run:
            yield run

    @contextmanager
    def ending(self, run: str) -> Iterator[str]:
        status = "KILLED"
        try:
            yield run
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            self.end(run, status)

    def log(self, run: str, figures: Mapping[str, float | None], step: int = 0) -> None:
        now = int(time.time() * 1000)
        # MLflow refuses `@` in a name.
        named = {name.replace("@", "_at_"): value for name, value in figures.items() if value is not None}
        with self._if_possible():
            self.client.log_batch(run, metrics=[Metric(name, value, now, step) for name, value in named.items()])

    def attach(self, run: str, file: Path) -> None:
        """For a file with no customer's text in it: `erase` leaves it."""
        with self._if_possible():
            self.client.log_artifact(run, str(file))

    def highest(self, version: Version, figure: str) -> float | None:
        """Of the values that the version's run logged here."""
        with self._if_possible(), _unless_missing():
            return max((one.value for one in self.client.get_metric_history(run_of(version), figure)), default=None)
        return None

    def register(self, run: str, bundle: Bundle) -> Version:
        """Move the bundle to its place in the workspace, copy it to the server if there is one, and number it."""
        folder = self._workspace.folder("artifacts") / run / "artifacts" / _BUNDLE
        taken = {version.label for version in Versions.read(self._workspace).registered}
        with self._answering():
            source = self._upload(run, bundle) if self.server else folder.as_uri()
            with _unless("RESOURCE_ALREADY_EXISTS"):
                self.client.create_registered_model(bundle.name)
            while True:
                number = self.client.create_model_version(bundle.name, source, run).version
                if f"{bundle.name}:{number}" not in taken:
                    break
                self.client.delete_model_version(bundle.name, number)  # this database is new to us, and counts anew
        folder.parent.mkdir(parents=True)
        shutil.move(bundle.folder, folder)
        place = folder.relative_to(self._workspace.root).as_posix()
        return Version(bundle.name, str(number), place, issue=bundle.issue)

    def remove(self, version: Version) -> None:
        """Delete its record and its run, if they are still there. Its number is not given again."""
        with self._answering(), _unless_missing():
            run = self.client.get_model_version(version.model, version.number).run_id
            if self.server and run != run_of(version):
                return
            if run and self.client.get_run(run).info.lifecycle_stage == "active":
                self.client.delete_run(run)
            self.client.delete_model_version(version.model, version.number)

    def delete_upload(self, run: str) -> None:
        """Deleting a run leaves its artifacts, so this deletes the server's copy of its bundle."""
        if upload := Elsewhere.read(self._workspace).uploads.get(run):
            if is_s3(upload.artifacts):
                (S3Path.parse(upload.artifacts, upload.endpoint) / _BUNDLE).purge()
            else:
                with self._answering():
                    artifacts = get_artifact_repository(upload.artifacts, tracking_uri=self._uri)
                    if artifacts.list_artifacts(_BUNDLE):
                        artifacts.delete_artifacts(_BUNDLE)
            with Elsewhere.change(self._workspace) as places:
                places.uploads.pop(run, None)

    def mark_champion(self, champion: Version) -> None:
        """Answering needs no record in MLflow, so neither does promotion. A server's other models are left alone."""
        upload = Elsewhere.read(self._workspace).uploads.get(run_of(champion))
        with self._if_possible():
            for name in {version.model for version in Versions.read(self._workspace).registered}:
                with _unless_missing():
                    if _CHAMPION in self.client.get_registered_model(name).aliases:
                        self.client.delete_registered_model_alias(name, _CHAMPION)
            if self.server == (upload.server if upload else ""):
                with _unless_missing():
                    self.client.set_registered_model_alias(champion.model, _CHAMPION, champion.number)

    def _upload(self, run: str, bundle: Bundle) -> str:
        artifacts = self.client.get_run(run).info.artifact_uri
        remote = S3Path.parse(artifacts, os.environ.get("MLFLOW_S3_ENDPOINT_URL")) if is_s3(artifacts) else None
        with Elsewhere.change(self._workspace) as places:
            places.uploads[run] = Upload(self.server, artifacts, remote.endpoint if remote else None)
        self.client.log_artifacts(run, str(bundle.folder), _BUNDLE)
        return f"{artifacts}/{_BUNDLE}"

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except ReplykitError:
            raise
        except Exception as error:  # MLflow, its database drivers and its artifact stores share no base class
            if not self.server:
                raise
            raise ReplykitError(f"MLflow at {self.server} failed: {_cause(error)}.") from None

    @contextmanager
    def _if_possible(self) -> Iterator[None]:
        """A server that is down for a while must not end a long training."""
        try:
            with self._answering():
                yield
        except ReplykitError as error:
            if not self._warned:
                _log.warning("%s Its records will have gaps.", error)
            self._warned = True


def run_of(version: Version) -> str:
    return Path(version.bundle).parent.parent.name


def mark_champion(workspace: Workspace, champion: Version) -> None:
    """A server that is down must not hold up a promotion or a rollback."""
    try:
        Tracker.holding(workspace, champion).mark_champion(champion)
    except ReplykitError as error:
        _log.warning("%s Its alias `%s` is out of date.", error, _CHAMPION)


def _without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text).rstrip("/")


def _cause(error: BaseException) -> str:
    said = _without_login(" ".join(str(error).split()))
    if re.search(r"\b40[13]\b != 200|^(UNAUTHENTICATED|PERMISSION_DENIED)", said):
        return "it refused the login. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
    unreachable = re.search(r"\[Errno -?\d+\] ([\w ]+)|(timed out)", said)
    return (unreachable[1] or unreachable[2]) if unreachable else said[:300].rstrip(".")


@contextmanager
def _unless(code: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def _unless_missing() -> AbstractContextManager[None]:
    return _unless("RESOURCE_DOES_NOT_EXIST")
