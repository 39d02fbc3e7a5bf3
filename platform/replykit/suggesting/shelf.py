"""A workspace's models, loaded when they are first asked for."""

import gc
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from replykit.conversations.schema import Answer, Query
from replykit.registry.bundle import Bundle
from replykit.registry.versions import Version, Versions, resolve
from replykit.suggesting.routing import Router, answer_all
from replykit.suggesting.suggester import BATCH, Suggester, _checked
from replykit.training.batching import chunks
from replykit.workspace import Workspace

_SPARE = 8  # loaded at once, besides the live ones
_LAST_QUERIES_SECONDS = 5  # for which a model that was replaced may still be answering


def load(model: str | None = None, workspace: str | Path | None = None) -> Suggester:
    """A model's newest version (`drmn`), a given version (`drmn:2`) or, by default, what the endpoint would use."""
    found = Workspace.find(workspace)
    shelf = Shelf(found)
    suggester = shelf.suggester(resolve(found, model))
    return suggester if model else _Routing(suggester, shelf.router(Versions.read(found)))


class Shelf:
    """Safe to share between threads. Loading one version never holds up the users of another."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._loaded: dict[str, Suggester] = {}  # by label, the latest used last
        self._live: set[str] = set()
        self._collect_at = math.inf
        self._guard = threading.Lock()
        self._loading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def keep(self, versions: Versions) -> None:
        """From now on the live versions stay loaded, and those that have ceased to be live or registered do not."""
        registered, live = {version.label for version in versions.registered}, versions.live()
        with self._guard:
            replaced, self._live = self._live - live, live
            self._loaded = {label: one for label, one in self._loaded.items() if label in registered - replaced}
        if replaced:
            self._collect_at = time.monotonic() + _LAST_QUERIES_SECONDS
        elif time.monotonic() > self._collect_at:
            self._collect_at = math.inf
            gc.collect()  # a model's caches refer to it, and a warmed one is large

    def router(self, versions: Versions) -> Router:
        self.keep(versions)
        return Router(versions, self.suggester)

    def loaded(self) -> list[str]:
        with self._guard:
            return sorted(self._loaded)

    def suggester(self, version: Version) -> Suggester:
        with self._guard:
            loading = self._loading[version.label]
        with loading:
            suggester = self._loaded.get(version.label) or self._open(version)
            with self._guard:
                self._loaded.pop(version.label, None)
                self._loaded[version.label] = suggester
                for label in [label for label in self._loaded if label not in self._live][:-_SPARE]:
                    del self._loaded[label]
        return suggester

    def _open(self, version: Version) -> Suggester:
        return Suggester(Bundle.open(self._workspace.root / version.bundle), version.number, self._workspace)


class _Routing(Suggester):
    """The champion, which hands a query on if the endpoint would give it to another model."""

    def __init__(self, champion: Suggester, router: Router) -> None:
        self._champion = champion
        self._router = router

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_champion"), name)

    def suggest_all(self, queries: Iterable[Query | Mapping[str, Any]]) -> Iterator[Answer]:
        for batch in chunks(map(_checked, queries), BATCH):
            yield from answer_all(list(map(self._router.route, batch)))
