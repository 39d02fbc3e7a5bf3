"""Which versions a workspace has, and which of them answer.

MLflow numbers the versions and keeps their records. This small file is what answering reads, so that
`suggest` and the endpoint never wait for MLflow.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from replykit.errors import ReplykitError
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 2
FILE = "models.json"


class NoSuchModel(ReplykitError):
    pass


@dataclass(frozen=True)
class Version:
    model: str  # the registered name: `generator`, or `generator@refund` for one issue's
    number: str
    bundle: str  # relative to the workspace, which can therefore be moved
    dev_scores: dict[str, float] = field(default_factory=dict)  # saved@4, by the dev data's key
    data: str = ""  # the key of the data that it was trained on
    source: dict[str, Any] = field(default_factory=dict)  # `data` and `read_options`, to train it again
    issue: str = ""  # if it learned from one issue's chats

    @property
    def label(self) -> str:
        return f"{self.model}:{self.number}"


@dataclass(frozen=True)
class AbTest:
    name: str
    a: str  # labels
    b: str
    share: float  # of the chats, for `b`
    issue: str = ""  # whose chats it splits; none for the champion's


@dataclass
class Versions:
    registered: list[Version] = field(default_factory=list)
    champions: list[str] = field(default_factory=list)  # labels, the current one last
    issue_champions: dict[str, list[str]] = field(default_factory=dict)  # the same for each issue with a model
    test: AbTest | None = None
    removed: list[Version] = field(default_factory=list)  # until their files are gone too

    @classmethod
    def read(cls, workspace: Workspace) -> Versions:
        if not (workspace.root / FILE).exists():
            return cls()
        stored = read_stored(workspace.root / FILE, FORMAT)
        try:
            return cls(
                [Version(**version) for version in stored["registered"]],
                stored["champions"],
                stored.get("issue_champions", {}),
                AbTest(**stored["test"]) if stored.get("test") else None,
                [Version(**version) for version in stored.get("removed", [])],
            )
        except KeyError, TypeError:
            raise ReplykitError(f"{workspace.root / FILE}: damaged. Restore it from a backup.") from None

    @classmethod
    @contextmanager
    def change(cls, workspace: Workspace) -> Iterator[Versions]:
        with workspace.lock("models"):
            versions = cls.read(workspace)
            yield versions
            write_stored(workspace.root / FILE, FORMAT, asdict(versions))

    @property
    def champion(self) -> Version | None:
        return self.incumbent()

    def lines(self) -> dict[str, list[str]]:
        """Each line of champions by its issue. The overall one has none."""
        return {issue: line for issue, line in ({"": self.champions} | self.issue_champions).items() if line}

    def incumbent(self, issue: str = "") -> Version | None:
        """What answers this issue's queries: its own model, or else the champion."""
        line = self.issue_champions.get(issue) or self.champions
        return self.find(line[-1]) if line else None

    def live(self) -> set[str]:
        """The labels that answer queries which name no model."""
        return {line[-1] for line in self.lines().values()} | ({self.test.a, self.test.b} if self.test else set())

    def add(self, version: Version) -> None:
        """Only a workspace's first model, and an issue's first, go live by themselves."""
        self.registered.append(version)
        if version.issue and not self.issue_champions.get(version.issue):
            self.issue_champions[version.issue] = [version.label]
        if not self.champions:
            self.champions.append(version.label)

    def find(self, name: str) -> Version:
        """`drmn` is that model's newest version, and `drmn:2` its second."""
        for version in reversed(self.registered):
            if name in (version.model, version.label):
                return version
        trained = ", ".join(sorted({version.model for version in self.registered}))
        raise NoSuchModel(f"No model {name[:60]!r} has been trained in this workspace. It has: {trained or 'none'}.")


def resolve(workspace: Workspace, name: str | None) -> Version:
    """The named version or, with no name, the champion."""
    versions = Versions.read(workspace)
    if versions.champion is None:
        raise ReplykitError(f"{workspace.root}: no model has been trained here. Run `replykit train DATA` first.")
    return versions.find(name) if name else versions.champion
