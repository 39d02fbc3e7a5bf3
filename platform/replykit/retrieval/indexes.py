"""A memory's index on a search server: built under a new name, checked, and then given the memory's alias.

The server gets the terms that the embedded index has, which are hashes, and no text.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from replykit.retrieval.archive import Archive
from replykit.retrieval.connection import BUSY, Connection, ServerError, product_at
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 1
ROWS_PER_BULK = 1000
_FILE = "server.json"
_LEDGER = "search.json"
_SETTINGS = {"index.auto_expand_replicas": "0-1", "index.refresh_interval": "-1"}
_MAPPINGS = {
    "dynamic": "strict",
    "_source": {"enabled": False},
    "properties": {
        "history": {"type": "text", "analyzer": "whitespace", "index_options": "docs"},
        "row": {"type": "integer"},
        "fingerprint": {"type": "keyword"},
        "customer": {"type": "keyword"},
    },
}


@dataclass(frozen=True)
class ServerIndex:
    url: str
    product: str
    prefix: str  # of every index that the workspace made
    key: str

    @classmethod
    def for_workspace(cls, workspace: Workspace, url: str, key: str) -> ServerIndex:
        """The workspace notes the server before it sends anything, so that `erase_customer` can find it all."""
        product = product_at(url)
        with workspace.lock(_LEDGER):
            ledger = _ledger(workspace) or {"prefix": f"replykit-{secrets.token_hex(6)}", "servers": {}}
            ledger["servers"][url] = product
            write_stored(workspace.root / _LEDGER, FORMAT, ledger)
        return cls(url, product, ledger["prefix"], key)

    def save(self, folder: Path) -> None:
        write_stored(folder / _FILE, FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> ServerIndex:
        return cls(**read_stored(folder / _FILE, FORMAT))

    def __getstate__(self) -> dict[str, str]:
        """A connection, with its key, stays in the process that made it."""
        return asdict(self)

    @property
    def alias(self) -> str:
        return f"{self.prefix}-{self.key}"

    def rows(self, name: str | None = None) -> int | None:
        """How many the server holds, or None if the index is not there."""
        try:
            answer = self._connection.request("GET", f"/{name or self.alias}/_count")
        except ServerError as error:
            if error.status == 404:
                return None
            raise
        self._connection.check_shards(answer)
        return int(answer["count"])

    def publish(self, rows: int, fill: Callable[[str], None], copy_of: ServerIndex | None = None) -> None:
        """`fill` uploads to the name that it is given. Searches see the index before, or this one whole."""
        with self._draft(copy_of) as name:
            fill(name)
            self._connection.check_shards(self._connection.request("POST", f"/{name}/_refresh"))
            if (held := self.rows(name)) != rows:
                raise self._connection.failure("lost part of an index", f"it holds {held or 0:,} of {rows:,} replies")
            self._connection.request("PUT", f"/{name}/_settings", {"index.blocks.write": True})
            earlier = [{"remove_index": {"index": other}} for other in self._names() if other != name]
            switch = {"actions": [{"add": {"index": name, "alias": self.alias}}, *earlier]}
            self._connection.request("POST", "/_aliases", switch)

    def upload(self, name: str, archive: Archive, rows: Sequence[int]) -> None:
        for start in range(0, len(rows), ROWS_PER_BULK):
            self._bulk(name, {row: _document(archive, row) for row in rows[start : start + ROWS_PER_BULK]})

    def revised(self, archive: Archive, unchanged: int | None) -> ServerIndex:
        """A new index of `archive`. If its first `unchanged` rows are all of this one's, the server copies those."""
        new = replace(self, key=secrets.token_hex(8))
        start = unchanged if unchanged and self.rows() == unchanged else 0
        rows = range(start, len(archive))
        new.publish(len(archive), lambda name: new.upload(name, archive, rows), self if start else None)
        return new

    def delete(self) -> None:
        for name in self._names():
            self._connection.request("DELETE", f"/{name}")

    @cached_property
    def _connection(self) -> Connection:
        return Connection(self.url, self.product)

    def _names(self) -> list[str]:
        """The live index, and any draft that a killed run left."""
        return list(self._connection.request("GET", f"/{self.alias}-*/_alias"))

    @contextmanager
    def _draft(self, copy_of: ServerIndex | None) -> Iterator[str]:
        name = f"{self.alias}-{secrets.token_hex(4)}"
        try:
            if copy_of:
                source = next(iter(self._connection.request("GET", f"/_alias/{copy_of.alias}")))
                writable = _SETTINGS | {"index.blocks.write": False}
                self._connection.request("PUT", f"/{source}/_clone/{name}", {"settings": writable})
            else:
                self._connection.request("PUT", f"/{name}", {"settings": _SETTINGS, "mappings": _MAPPINGS})
            yield name
        except BaseException:
            with suppress(ServerError):
                Connection(self.url, self.product, timeout=10).request("DELETE", f"/{name}")
            raise

    def _bulk(self, name: str, waiting: dict[int, dict]) -> None:
        total, connection = len(waiting), self._connection

        def send_the_rest() -> None:
            lines = [line for row, document in waiting.items() for line in ({"index": {"_id": str(row)}}, document)]
            items = [item["index"] for item in connection.request_once("POST", f"/{name}/_bulk", lines)["items"]]
            for item in items:
                if "error" not in item:
                    del waiting[int(item["_id"])]
            if failed := [item for item in items if "error" in item]:
                worst = min(failed, key=lambda item: item["status"] in BUSY)
                raise connection.refusal(
                    worst["status"], worst["error"], f"refused {len(failed):,} of {total:,} replies"
                )

        connection.retrying(send_the_rest)


def erase_customer(workspace: Workspace, customer: str) -> int:
    """Delete each of the workspace's indexes that holds this `Chat.customer`, and count them.

    Whole indexes go, because a deleted document stays on the server's disk until its segment is next merged.
    """
    ledger, deleted = _ledger(workspace), 0
    for url, product in ledger.get("servers", {}).items():
        connection = Connection(url, product)
        for name in connection.request("GET", f"/{ledger['prefix']}-*/_alias"):
            connection.check_shards(connection.request("POST", f"/{name}/_refresh"))  # a draft shows nothing until then
            answer = connection.request("POST", f"/{name}/_count", {"query": {"term": {"customer": customer}}})
            connection.check_shards(answer)
            if answer["count"]:
                connection.request("DELETE", f"/{name}")
                deleted += 1
    return deleted


def _ledger(workspace: Workspace) -> dict:
    path = workspace.root / _LEDGER
    return read_stored(path, FORMAT) if path.exists() else {}


def _document(archive: Archive, row: int) -> dict:
    chat = archive.chat(int(archive.chat_of[row]))
    history = " ".join(map(str, archive.row_terms(row).tolist()))
    return {"history": history, "row": row, "fingerprint": chat.fingerprint, "customer": chat.customer}
