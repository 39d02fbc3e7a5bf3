"""Every place outside the workspace that was given its data. A place is listed first, so `erase` misses none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from replykit.errors import ReplykitError
from replykit.storage.s3 import S3Path
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 1
FILE = "elsewhere.json"


@dataclass(frozen=True)
class Upload:
    """A bundle's copy, in the artifacts of a run on an MLflow server."""

    server: str  # with no credentials
    artifacts: str
    endpoint: str | None = None  # if they are in S3


@dataclass
class Elsewhere:
    storages: list[S3Path] = field(default_factory=list)
    uploads: dict[str, Upload] = field(default_factory=dict)  # by run

    @classmethod
    def read(cls, workspace: Workspace) -> Elsewhere:
        if not (workspace.root / FILE).exists():
            return cls()
        stored = read_stored(workspace.root / FILE, FORMAT)
        try:
            uploads = {run: Upload(**upload) for run, upload in stored["uploads"].items()}
            return cls([S3Path(**storage) for storage in stored["storages"]], uploads)
        except KeyError, TypeError, AttributeError:
            raise ReplykitError(f"{workspace.root / FILE}: damaged. Restore it from a backup.") from None

    @classmethod
    @contextmanager
    def change(cls, workspace: Workspace) -> Iterator[Elsewhere]:
        with workspace.lock("elsewhere"):
            places = cls.read(workspace)
            yield places
            write_stored(workspace.root / FILE, FORMAT, asdict(places))
