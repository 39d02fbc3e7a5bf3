"""How stage outputs and checkpoints reach other nodes: through a workspace that they all see, or through S3.

Either way a thing is named by its path in the driver's workspace.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from replykit.errors import ReplykitError
from replykit.storage.elsewhere import Elsewhere
from replykit.storage.s3 import S3Path, is_s3
from replykit.storage.scratch import clear_abandoned, scratch_folder
from replykit.workspace import Workspace

VARIABLE = "REPLYKIT_STORAGE"
DRAFT = ".draft"
_OURS = "derived"  # in the storage. Nothing beside it is ever read or deleted


def configured_storage() -> S3Path | None:
    if not (url := os.environ.get(VARIABLE)):
        return None
    if not is_s3(url):
        raise ReplykitError(f"{VARIABLE}={url}: give an S3 URL, such as s3://bucket/replykit.")
    return S3Path.parse(url) / _OURS


@dataclass(frozen=True)
class Store:
    root: Path = Path("/")  # of the workspace
    bucket: S3Path | None = None

    @classmethod
    def of(cls, workspace: Workspace) -> Store:
        store = cls(workspace.root, configured_storage())
        if store.bucket and store.bucket not in Elsewhere.read(workspace).storages:
            store.check()
            with Elsewhere.change(workspace) as places:
                places.storages = list(dict.fromkeys([*places.storages, store.bucket]))
        return store

    def check(self) -> None:
        """Fails unless this node can use it."""
        if remote := self._remote(self.root / "check"):
            remote.etag()
            remote.write(b"")

    def exists(self, file: Path) -> bool:
        return bool(remote.etag()) if (remote := self._remote(file)) else file.exists()

    def files(self, folder: Path) -> list[Path]:
        """Those directly in it, in order."""
        remote = self._remote(folder)
        return sorted(map(folder.joinpath, remote.files(deep=False)) if remote else folder.glob("*"))

    def read(self, file: Path) -> bytes:
        return remote.read() if (remote := self._remote(file)) else file.read_bytes()

    def write(self, file: Path, content: bytes) -> None:
        if remote := self._remote(file):
            remote.write(content)
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)

    @contextmanager
    def opening(self, file: Path) -> Iterator[Path]:
        """The file, on this node until the block ends."""
        if not (remote := self._remote(file)):
            yield file
            return
        with scratch_folder() as here:
            remote.download(here / file.name)
            yield here / file.name

    @contextmanager
    def creating(self, file: Path) -> Iterator[Path]:
        """Where to write the file. It appears whole or not at all."""
        if remote := self._remote(file):
            with scratch_folder() as here:
                yield here / file.name
                remote.upload(here / file.name)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}")
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(file)

    @contextmanager
    def reading(self, folder: Path) -> Iterator[Path]:
        """A folder that never changes, on this node until the block ends."""
        if not self._remote(folder) or folder.exists():
            yield folder
            return
        with scratch_folder() as here:
            self.pull(folder, here)
            yield here

    @contextmanager
    def writing(self, folder: Path) -> Iterator[Path]:
        """Where to write files that the folder will have when the block ends."""
        with self._here(folder) as here:
            yield here
            self.push(folder, here)

    @contextmanager
    def borrowing(self, folder: Path) -> Iterator[Path]:
        """A folder for this node alone, until the block ends."""
        with self._here(folder) as here:
            try:
                yield here
            finally:
                shutil.rmtree(here, ignore_errors=True)

    def push(self, folder: Path, source: Path | None = None) -> None:
        """Put this node's files in S3, if that is in use."""
        if remote := self._remote(folder):
            source = source or folder
            for file in filter(Path.is_file, source.rglob("*")):
                (remote / file.relative_to(source).as_posix()).upload(file)

    def pull(self, folder: Path, target: Path | None = None) -> None:
        """Fetch the files from S3, if that is in use."""
        if remote := self._remote(folder):
            target = (target or folder).resolve()
            for name in remote.files():
                if not (target / name).resolve().is_relative_to(target):
                    raise ReplykitError(f"{remote / name}: replykit did not write this file. Delete it.")
                (remote / name).download(target / name)

    def withdraw(self, folder: Path) -> None:
        """Delete it from S3 alone."""
        if remote := self._remote(folder):
            remote.remove()

    def remove(self, folder: Path) -> None:
        self.withdraw(folder)
        shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _here(self, folder: Path) -> Iterator[Path]:
        if self._remote(folder):
            with scratch_folder() as here:
                yield here
        else:
            folder.mkdir(parents=True, exist_ok=True)
            yield folder

    def _remote(self, path: Path) -> S3Path | None:
        """S3 cannot rename a folder, so there a draft has its final name from the start."""
        if self.bucket:
            return self.bucket / "/".join(part.removesuffix(DRAFT) for part in path.relative_to(self.root).parts)
        # An image may hold an empty folder where the workspace should be mounted.
        if self != LOCAL and not any((self.root / name).is_dir() for name in ("cache", "locks")):
            raise unseen(self.root)
        return None


LOCAL = Store()


def unseen(root: Path, advice: str = "") -> ReplykitError:
    advice = advice or f"Mount it there, or set {VARIABLE} to an S3 URL"
    return ReplykitError(f"A node of the cluster does not see the workspace {root}. {advice}.")


def purge_storages(workspace: Workspace, always: bool) -> None:
    """Delete all that the workspace put in S3, every part of which can be made again.

    Unless `always`, a storage is spared if the workspace has its own copy of all the chats there.
    """
    clear_abandoned()
    for storage in filter(None, dict.fromkeys([*Elsewhere.read(workspace).storages, configured_storage()])):
        prepared = (name for name in (storage / "cache").folders() if name.startswith("prepared-"))
        if always or not all((workspace.root / "cache" / name).exists() for name in prepared):
            storage.purge()
