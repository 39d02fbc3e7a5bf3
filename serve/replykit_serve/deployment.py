"""The Ray Serve application: one deployment holds the API and the models, so a query makes no extra hop."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve

from replykit.errors import ReplykitError
from replykit.registry.versions import resolve
from replykit.suggesting.routing import Route
from replykit.suggesting.suggester import BATCH
from replykit.workspace import Workspace
from replykit_serve.api import build_api
from replykit_serve.feedback.database import VARIABLE as DATABASE_VARIABLE
from replykit_serve.keys import Keys, environment_digest
from replykit_serve.options import APPLICATION, Options
from replykit_serve.service import Outcome, Service

_LOGGING = {"log_level": "ERROR", "enable_access_log": False}
_MAX_REPLICAS = 4  # by default: each holds its own copy of the models


@serve.deployment(
    max_ongoing_requests=2 * BATCH,
    backpressure_config={"status_code": 503, "retry_after_s": 1},
    max_surge_percent=100,  # a new deployment starts beside the old one, which stays if it fails
    health_check_period_s=2,
    graceful_shutdown_wait_loop_s=0.5,
)
@serve.ingress()
class Endpoint:
    def __init__(self, workspace: Workspace, key_digest: str | None, database: str | None, threads: int | None) -> None:
        here = ray.get_runtime_context().get_node_id()
        cores = next(int(node["Resources"].get("CPU", 1)) for node in ray.nodes() if node["NodeID"] == here)
        self._service = Service(workspace, key_digest, database, cores, threads)
        self._service.batching = self._answer
        self._open = 0  # queries that wait for the model
        if not self._service.live.router.versions.champions:
            self._service.close()
            raise ReplykitError(f"The champion cannot be loaded. {' '.join(self._service.live.problems.values())}")

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_api(self._service)

    async def _answer(self, route: Route) -> Outcome:
        """A lone query is spared the batcher's own work."""
        self._open += 1
        try:
            return await (self._batched if self._open > 1 else self._service.answer_alone)(route)
        finally:
            self._open -= 1

    # Queries that arrive while a batch is being answered make the next one.
    @serve.batch(max_batch_size=BATCH, batch_wait_timeout_s=0)
    async def _batched(self, routes: list[Route]) -> list[Outcome]:
        return await self._service.answer_batch(routes)


def application(args: dict[str, Any]) -> serve.Application:
    """The builder that `serve deploy` and a RayService call. `args` are `Options`."""
    options = Options.checked(args)
    workspace, digest = Workspace.find(options.workspace), environment_digest()
    resolve(workspace, None)
    if not Keys(workspace, digest).all():  # one made here would be shown only to Ray's logs
        raise ReplykitError("There is no key. Run `replykit keys add NAME --role administrator`, and deploy again.")
    resources = ray.cluster_resources()
    most = options.max_replicas or max(min(int(resources.get("CPU", 1)), _MAX_REPLICAS), options.min_replicas)
    scaling = {
        "min_replicas": options.min_replicas,
        "max_replicas": most,
        "target_ongoing_requests": BATCH / 2,
        "metrics_interval_s": 1,  # with Ray's 10, a replica would come half a minute late
        "look_back_period_s": 3,
        "upscale_delay_s": options.scale_up_after,
        "downscale_delay_s": options.scale_down_after,
    }
    endpoint = Endpoint.options(  # type: ignore[attr-defined]
        autoscaling_config=scaling,
        max_queued_requests=options.max_queued,
        # A replica reserves one core, and uses those that no other replica has.
        ray_actor_options={"num_cpus": 1, "num_gpus": gpu_share(resources.get("GPU", 0), most)},
        logging_config=_LOGGING,
    )
    return endpoint.bind(workspace, digest, os.environ.get(DATABASE_VARIABLE), options.threads)


def gpu_share(gpus: float, replicas: int) -> float:
    """The most that each replica can have, if all of them are to fit."""
    return math.floor(100 / math.ceil(replicas / gpus)) / 100 if gpus else 0


def start(options: Options, host: str, port: int) -> None:
    """Answer on the running Ray cluster, which goes on after this process has ended."""
    _run(_built(options, host, port))


@contextmanager
def serving(options: Options, host: str, port: int) -> Iterator[None]:
    """Answer on the running Ray cluster until the block ends."""
    built = _built(options, host, port)
    try:
        _run(built)
        yield
    finally:
        serve.delete(APPLICATION)


def _built(options: Options, host: str, port: int) -> serve.Application:
    logging.getLogger("ray.serve").disabled = True
    built = application(options.model_dump())
    serve.start(http_options={"host": host, "port": port}, logging_config=_LOGGING)
    return built


def _run(built: serve.Application) -> None:
    try:
        serve.run(built, name=APPLICATION)
    except RuntimeError as error:
        raise ReplykitError(f"The service did not start: {str(error).strip().splitlines()[-1]}") from None
