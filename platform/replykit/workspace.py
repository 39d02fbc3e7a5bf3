"""The one folder that holds all state."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from replykit.errors import ReplykitError

DEFAULT = Path("~/.replykit")
VARIABLE = "REPLYKIT_WORKSPACE"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, path: str | Path | None = None) -> Workspace:
        return cls(Path(path or os.environ.get(VARIABLE) or DEFAULT).expanduser().resolve())

    def folder(self, name: str) -> Path:
        """A folder of the workspace, made if need be. It is for its owner's eyes only."""
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.root / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ReplykitError(f"{self.root}: cannot be used as a workspace ({error.strerror}).") from None
        return self.root / name

    def lock(self, name: str) -> FileLock:
        return FileLock(self.folder("locks") / name)


def read_stored(path: Path, version: int) -> dict[str, Any]:
    """A JSON file that `write_stored` wrote, in this version of its format or an earlier one."""
    try:
        stored = json.loads(path.read_text("utf-8"))
        found = stored.pop("format")
    except OSError as error:
        raise ReplykitError(f"{path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise ReplykitError(f"{path}: damaged. Restore it from a backup.") from None
    if found not in range(1, version + 1):
        raise ReplykitError(f"{path}: has format {found}, and this replykit reads {version}. Upgrade replykit.")
    return stored


def write_stored(path: Path, version: int, content: dict[str, Any]) -> None:
    """Readers see the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8") as file:
        json.dump({"format": version} | content, file, ensure_ascii=False, indent=1)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
