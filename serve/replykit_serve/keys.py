"""The API key. Only its digest is stored, or sent to the cluster."""

import hashlib
import hmac
import os
import secrets

from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 1
VARIABLE = "REPLYKIT_API_KEY"
_FILE = "keys.json"


def key_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def accepted_key(workspace: Workspace) -> tuple[str, str | None]:
    """The digest of the key to accept, and the key itself if it had to be made now."""
    if key := os.environ.get(VARIABLE, "").strip():
        return key_digest(key), None
    path = workspace.root / _FILE
    with workspace.lock("keys"):
        if path.exists():
            return read_stored(path, FORMAT)["administrator"], None
        key = f"rk_{secrets.token_urlsafe(32)}"
        write_stored(path, FORMAT, {"administrator": key_digest(key)})
    return key_digest(key), key


def is_accepted(key: str, digest: str) -> bool:
    return hmac.compare_digest(key_digest(key), digest)
