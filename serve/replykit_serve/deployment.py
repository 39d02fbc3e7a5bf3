"""The Ray Serve application: one deployment holds the API and the models, so a query makes no extra hop."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI
from ray import serve

from replykit.conversations.schema import Answer, Query
from replykit.registry.versions import Version, resolve
from replykit.suggesting.shelf import Shelf
from replykit.suggesting.suggester import BATCH
from replykit.workspace import Workspace
from replykit_serve.api import build_api

_NAME = "replykit"
_LOGGING = {"log_level": "ERROR", "enable_access_log": False}


@serve.deployment(max_ongoing_requests=2 * BATCH, max_queued_requests=8 * BATCH, graceful_shutdown_wait_loop_s=0.1)
@serve.ingress()
class Endpoint:
    def __init__(self, workspace: Workspace, key_digest: str) -> None:
        self._workspace = workspace
        self._key_digest = key_digest
        self._shelf = Shelf(workspace)
        self._shelf.suggester(resolve(workspace, None))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_api(self._workspace, self._key_digest, self._answer)

    async def _answer(self, version: Version, query: Query) -> Answer:
        # Loaded outside the batch, so that a damaged bundle fails only its own queries.
        await asyncio.to_thread(self._shelf.suggester, version)
        return await self._batched((version, query))

    # Queries that arrive while a batch is being answered make the next one, and a lone query never waits.
    @serve.batch(max_batch_size=BATCH, batch_wait_timeout_s=0)
    async def _batched(self, requests: list[tuple[Version, Query]]) -> list[Answer]:
        return await asyncio.to_thread(self._shelf.answer, requests)


@contextmanager
def serving(workspace: Workspace, key_digest: str, host: str, port: int) -> Iterator[None]:
    """Answer on the running Ray cluster until the block ends."""
    logging.getLogger("ray.serve").disabled = True
    serve.start(http_options={"host": host, "port": port}, logging_config=_LOGGING)
    try:
        application = Endpoint.bind(workspace, key_digest)  # type: ignore[attr-defined]
        serve.run(application, name=_NAME, logging_config=_LOGGING)
        yield
    finally:
        serve.delete(_NAME)
