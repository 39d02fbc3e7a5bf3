"""Stage outputs, kept in the workspace under a key made of all that they depend on."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import replykit
from replykit.workspace import Workspace
from replykit_jobs.reporter import Reporter


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def code_digest() -> str:
    """Part of every key, so that an upgrade never reads what other code wrote."""
    packages = (Path(replykit.__file__).parent, Path(__file__).parent)
    return digest(*(file.read_bytes() for package in packages for file in sorted(package.rglob("*.py"))))


@dataclass(frozen=True)
class Cache:
    workspace: Workspace
    reporter: Reporter

    def stage(self, name: str, task: str, inputs: tuple[object, ...], build: Callable[[Path], None]) -> Path:
        """The stage's folder. It appears whole or not at all, however `build` ends."""
        folder = self.workspace.folder("cache") / f"{name}-{digest(code_digest(), *inputs)}"
        if folder.exists():
            return folder
        self.reporter.begin(task)
        with self.workspace.lock(folder.name):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                build(draft)
                draft.rename(folder)
        return folder
