"""API keys and their roles. Only digests are stored, or sent to the cluster."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from replykit.errors import ReplykitError
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 2
VARIABLE = "REPLYKIT_API_KEY"
NAME = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$"
_FILE = "keys.json"
_FIRST = "administrator"  # the name of the key that is made when there is none, and of the environment's

Stored = dict[str, dict[str, str]]  # a role, a digest and a date, by the key's name


class Role(StrEnum):
    """Each may do all that those before it may."""

    AGENT = "agent"
    LEAD = "lead"
    ADMINISTRATOR = "administrator"

    def includes(self, other: Role) -> bool:
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True)
class Key:
    name: str
    role: Role
    created: str = ""


class NoSuchKey(ReplykitError):
    pass


class NameTaken(ReplykitError):
    pass


def key_digest(key: str) -> str:
    """A fast hash is enough, as a key is long and random."""
    return hashlib.sha256(key.encode()).hexdigest()


def environment_digest() -> str | None:
    key = os.environ.get(VARIABLE, "").strip()
    return key_digest(key) if key else None


class Keys:
    """A change, by any process, counts from the next request."""

    def __init__(self, workspace: Workspace, administrator: str | None = None) -> None:
        """`administrator` is the digest of the environment's key, which stands in for the one that was made first."""
        self._workspace = workspace
        self._path = workspace.root / _FILE
        self._given = {_FIRST: {"role": Role.ADMINISTRATOR, "digest": administrator}} if administrator else {}

    def all(self) -> list[Key]:
        return [_key(name, entry) for name, entry in (self._stored() | self._given).items()]

    def find(self, secret: str) -> Key | None:
        digest, accepted = key_digest(secret), self._stored() | self._given
        matching = (name for name, entry in accepted.items() if secrets.compare_digest(entry["digest"], digest))
        return next((_key(name, accepted[name]) for name in matching), None)

    def add(self, name: str, role: Role) -> str:
        """The key itself, which cannot be seen again."""
        if not re.fullmatch(NAME, name):
            raise ReplykitError("A key's name is up to 64 letters, digits and _ . @ -, such as maria or help-desk.")
        with self._change() as stored:
            if name in stored | self._given:
                raise NameTaken(f"There is a key named {name} already. Revoke it first, or choose another name.")
            return _make(stored, name, role)

    def add_first(self) -> str | None:
        """An administrator's key, if there is no key at all."""
        if self.all():
            return None
        with self._change() as stored:
            return None if stored else _make(stored, _FIRST, Role.ADMINISTRATOR)

    def revoke(self, name: str) -> None:
        if name in self._given:
            raise NameTaken(f"The key named {name} is {VARIABLE}. Change or unset that, and restart the service.")
        with self._change() as stored:
            if stored.pop(name, None) is None:
                raise NoSuchKey(f"There is no key named {name[:64]!r}. `replykit keys list` shows them.")

    def _stored(self) -> Stored:
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return {}
        return _read(self._path, (found.st_ino, found.st_mtime_ns, found.st_size))

    @contextmanager
    def _change(self) -> Iterator[Stored]:
        with self._workspace.lock("keys"):
            stored = dict(self._stored())
            yield stored
            write_stored(self._path, FORMAT, {"keys": stored})


@lru_cache(maxsize=1)
def _read(path: Path, state: tuple[int, ...]) -> Stored:
    stored = read_stored(path, FORMAT)
    try:
        if "keys" not in stored:  # format 1 had one key
            return {_FIRST: {"role": Role.ADMINISTRATOR, "digest": stored["administrator"]}}
        return {
            name: key | {"role": Role(key["role"]), "digest": key["digest"]} for name, key in stored["keys"].items()
        }
    except KeyError, TypeError, ValueError, AttributeError:
        raise ReplykitError(f"{path}: damaged. Restore it from a backup, or delete it to start anew.") from None


def _key(name: str, entry: dict[str, str]) -> Key:
    return Key(name, Role(entry["role"]), entry.get("created", ""))


def _make(stored: Stored, name: str, role: Role) -> str:
    secret = f"rk_{secrets.token_urlsafe(32)}"
    stored[name] = {"role": role, "digest": key_digest(secret), "created": f"{datetime.now(UTC):%Y-%m-%d}"}
    return secret
