"""A bundle: a folder of JSON, safetensors and ONNX that answers queries with nothing else."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from replykit.errors import ReplykitError
from replykit.settings import Settings
from replykit.workspace import read_stored, write_stored

FORMAT = 2
WEIGHTS = "weights.safetensors"
_MANIFEST = "bundle.json"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    model: str
    reply_role: str
    settings: Settings
    issue: str = ""  # if it learned from one issue's chats

    @property
    def name(self) -> str:
        """As it is registered. MLflow refuses `/` and `:` in a name."""
        issue = re.sub("[/:%]", lambda match: quote(match[0], safe=""), self.issue)
        return f"{self.model}@{issue}" if issue else self.model

    def seal(self) -> None:
        """Write the manifest. The folder does not change after this."""
        found = (file for file in sorted(self.folder.rglob("*")) if file.is_file() and file != self.folder / _MANIFEST)
        files = {file.relative_to(self.folder).as_posix(): file_digest(file) for file in found}
        described = {"model": self.model, "reply_role": self.reply_role, "settings": self.settings.flat()}
        write_stored(self.folder / _MANIFEST, FORMAT, described | {"issue": self.issue, "files": files})

    @classmethod
    def open(cls, folder: Path) -> Bundle:
        manifest = read_stored(folder / _MANIFEST, FORMAT)
        try:
            settings, files = Settings.from_flat(manifest["settings"]), dict(manifest["files"])
            bundle = cls(folder, manifest["model"], manifest["reply_role"], settings, manifest.get("issue", ""))
        except KeyError, TypeError, ValueError, AttributeError:
            raise ReplykitError(f"{folder / _MANIFEST}: damaged. Train the model again.") from None
        for name, digest in files.items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise ReplykitError(f"{folder / name}: missing or changed since training. Train the model again.")
        return bundle


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
