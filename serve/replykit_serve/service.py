"""All that one replica holds. It knows nothing of HTTP or Ray."""

import asyncio
import os
import secrets
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from replykit.conversations.schema import Answer, Query
from replykit.errors import ReplykitError
from replykit.registry.versions import NoSuchModel
from replykit.suggesting.aside import SPARE_CORE
from replykit.suggesting.routing import Route, answer_all
from replykit.templates.book import FILE as TEMPLATES_FILE
from replykit.templates.book import TemplateBook
from replykit.workspace import Workspace
from replykit_serve import replicas
from replykit_serve.feedback.database import find_url
from replykit_serve.feedback.recorder import Recorder
from replykit_serve.feedback.rows import Served, new_answer_id
from replykit_serve.feedback.store import FeedbackStore
from replykit_serve.keys import Keys, environment_digest
from replykit_serve.live import Live
from replykit_serve.log import Log
from replykit_serve.metrics import Metrics

_FOLLOW_SECONDS = 0.2

Outcome = Answer | Exception


class CannotAnswer(ReplykitError):
    pass


class Service:
    def __init__(
        self,
        workspace: Workspace,
        key_digest: str | None = None,
        database: str | None = None,
        cores: int = 0,
        threads: int | None = None,
    ) -> None:
        """`key_digest` and `database` stand in for the environment's.

        Unless `threads` is given, the replicas on a host divide its `cores` between them.
        """
        self.name = secrets.token_hex(4)
        self.workspace = workspace
        self.keys = Keys(workspace, key_digest or environment_digest())
        self.metrics = Metrics()
        self.log = Log(workspace, self.name)
        self.store = FeedbackStore(workspace, find_url(workspace, database))
        self.live = Live(workspace)
        self.templates = TemplateBook(workspace)
        self.batching: Callable[[Route], Awaitable[Outcome]] = self.answer_alone
        self._cores, self._threads = 0 if threads else cores, threads
        self._answering = ThreadPoolExecutor(1, "answering")
        self._recorder = Recorder(self.store, self._unrecorded)
        self._closed, self._changed = threading.Event(), threading.Event()
        self._follow()
        self._report()
        self._loops = [
            threading.Thread(target=loop, daemon=True) for loop in (self._keep_following, self._keep_reporting)
        ]
        for loop in self._loops:
            loop.start()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._recorder.close()
        for loop in self._loops:
            loop.join(5)
        replicas.withdraw(self.workspace, self.name)
        self.store.close()
        self._answering.shutdown(wait=False)

    def failing(self) -> list[str]:
        """The versions and files that should be in use, and cannot be loaded."""
        return [*self.live.problems, *([TEMPLATES_FILE] if self.templates.problem else [])]

    async def suggest(self, query: Query) -> Answer:
        """An answer that feedback can be given for."""
        route, answer = await self.answer(query)
        answer = answer.model_copy(update={"id": new_answer_id()})
        served = Served(query, answer, route.suggester.bundle.reply_role, route.test, route.arm)
        asyncio.get_running_loop().call_soon(self._recorder.record, served)  # once the response has been sent
        self.metrics.answers.labels(answer.model, answer.version, route.arm).inc()
        self.metrics.degraded.inc(bool(answer.degraded))
        return answer

    async def answer(self, query: Query) -> tuple[Route, Answer]:
        """An answer that is neither recorded nor counted."""
        if query.model or self.live.router.classifies(query):
            # In a thread, and outside the batch, so that loading a named model holds up only its own queries.
            route = await run_in_threadpool(self._route, query)
        else:
            route = self._route(query)
        outcome = await self.batching(route)
        if isinstance(outcome, Exception):
            raise self._failure(outcome)
        return route, outcome

    async def answer_batch(self, routes: list[Route]) -> list[Outcome]:
        self.metrics.batches.observe(len(routes))
        return await asyncio.get_running_loop().run_in_executor(self._answering, self._outcomes, routes)

    async def answer_alone(self, route: Route) -> Outcome:
        return (await self.answer_batch([route]))[0]

    def _route(self, query: Query) -> Route:
        router = self.live.router
        try:
            return router.route(query)
        except NoSuchModel:
            raise
        except Exception as error:
            if router is not self.live.router:  # its version was removed just now
                return self._route(query)
            raise self._failure(error) from None

    def _outcomes(self, routes: list[Route]) -> list[Outcome]:
        # Only the models that need torch import it, and its number of threads is each calling thread's own.
        if self._threads and (set_threads := getattr(sys.modules.get("torch"), "set_num_threads", None)):
            set_threads(self._threads)
        SPARE_CORE.set(self._threads != 1)
        try:
            return list(answer_all(routes))
        except Exception as error:  # one query's failure is not its neighbours'
            return [error] if len(routes) == 1 else [self._outcomes([route])[0] for route in routes]

    def _failure(self, error: Exception) -> CannotAnswer:
        self.log.error("model failed", error)
        return CannotAnswer("The model cannot answer. `replykit suggest` will say why.")

    def _unrecorded(self, count: int, error: Exception) -> None:
        self.metrics.unrecorded.inc(count)
        self.log.error("recording failed", error, answers=count)

    def _follow(self) -> None:
        before = self.live.followed, self.live.problems
        self.live.refresh()
        if before != (self.live.followed, self.live.problems):
            self.log.write("models", live=sorted(self.live.router.versions.live()), problems=self.live.problems)
            self._changed.set()

    def _keep_following(self) -> None:
        while not self._closed.wait(_FOLLOW_SECONDS):
            self._follow()

    def _keep_reporting(self) -> None:
        """Apart from following, as a load may take longer than a replica may stay silent."""
        while not self._closed.is_set():
            self._changed.clear()
            self._report()
            self._changed.wait(replicas.REPORT_SECONDS)

    def _report(self) -> None:
        state, host, problems = replicas.state_of(self.live.followed), socket.gethostname(), self.live.problems
        with suppress(OSError, ReplykitError):
            self.templates.read()
        self.metrics.problems.set(len(self.failing()))
        status = replicas.Status(
            self.name, host, os.getpid(), state, self.live.shelf.loaded(), problems, self.metrics.text()
        )
        with suppress(OSError, ReplykitError):
            status.write(self.workspace)
        if self._cores:
            neighbours = sum(replica.host == host for replica in replicas.running(self.workspace))
            self._threads = max(self._cores // max(neighbours, 1), 1)
