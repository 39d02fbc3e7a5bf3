"""What stands before the API: the limit on a body, and in Ray's proxy also a second try after a replica's death."""

import re
import uuid
from typing import TYPE_CHECKING

from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

if TYPE_CHECKING:
    from replykit_serve.shortcut import Shortcut

MAX_BODY_BYTES = 1 << 20
REQUEST_ID = b"x-request-id"
# The proxy reads this when it starts. Without it, the proxy would take in a body of any size while a request waits.
PROXY_VARIABLES = {"RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "replykit_serve.guard.proxy_middleware"}

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
_STEERING_RAY = re.compile(rb"x-request-(timeout|disconnect)|serve[-_]|x[-_]session[-_]id")
_REPEATABLE = ("/v1/suggest", "/v1/feedback")


def request_id(scope: Scope) -> bytes:
    """The caller's own, if it is fit for a log."""
    given = next((value for name, value in scope["headers"] if name == REQUEST_ID), b"")
    return given if _PLAIN_ID.fullmatch(given) else uuid.uuid4().hex.encode()


class BodyLimit:
    """A body that says it is too long is refused unread, and any other as soon as it passes the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = next((value for name, value in scope["headers"] if name == b"content-length"), b"")
        too_long = declared.isdigit() and (len(declared) > 12 or int(declared) > MAX_BODY_BYTES)
        body, more = bytearray(), True
        while more and not too_long:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more, too_long = message.get("more_body", False), len(body) > MAX_BODY_BYTES
        if too_long:
            detail = f"A body may have up to {MAX_BODY_BYTES:,} bytes. Send the latest turns only."
            return await self._refuse(413, detail, scope, receive, send)
        return await self._pass_on(scope, bytes(body), receive, send)

    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    async def _refuse(self, status: int, detail: str, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {REQUEST_ID.decode(): request_id(scope).decode()} | ({"retry-after": "1"} if status == 503 else {})
        await JSONResponse({"detail": detail}, status, headers)(scope, receive, send)


def _tidied(scope: Scope, *added: tuple[bytes, bytes]) -> Scope:
    """No caller may steer Ray, or give it an id that is unfit for a log."""
    kept = [pair for pair in scope["headers"] if pair[0] != REQUEST_ID and not _STEERING_RAY.match(pair[0])]
    return {**scope, "headers": [*kept, (REQUEST_ID, request_id(scope)), *added]}


class _Replica(BodyLimit):
    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        # Or Ray starts two more tasks for each request, to watch for its caller's leaving.
        await super()._pass_on(_tidied(scope, (b"x-request-disconnect-disabled", b"?1")), body, receive, send)


class _Proxy(BodyLimit):
    def __init__(self, app: ASGIApp, shortcut: Shortcut) -> None:
        super().__init__(app)
        self._shortcut = shortcut

    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        scope = _tidied(scope)
        if scope["method"] == "POST" and scope["path"] in _REPEATABLE and await self._shortcut(scope, body, send):
            return
        ended = False

        async def receiving() -> Message:
            nonlocal ended
            message = await receive()
            ended = ended or message["type"] == "http.disconnect"
            return message

        async def sending(message: Message) -> None:
            nonlocal ended
            ended = True
            await send(message)

        # When a replica dies, Ray sends no response to the requests that it held.
        for _ in range(3 if scope["method"] == "GET" or scope["path"] in _REPEATABLE else 1):
            await super()._pass_on(dict(scope), body, receiving, sending)
            if ended:
                return
        await self._refuse(503, "The replica stopped before it answered. Try again.", scope, receive, send)


def proxy_middleware() -> list[Middleware]:
    """Ray calls it in its proxy, and also in each replica that has a port of its own."""
    from replykit_serve.shortcut import Shortcut, in_replica  # the API itself knows nothing of Ray

    return [Middleware(_Replica) if in_replica() else Middleware(_Proxy, Shortcut())]
