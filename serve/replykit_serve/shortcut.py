"""From Ray's proxy straight to a replica's own HTTP port.

Ray's way costs several calls between actors. It still takes all that the shortcut cannot:
requests to busy replicas, those of a replica that has died, and those for other machines.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import cached_property

import aiohttp
import ray
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.exceptions import RayServeException
from starlette.types import Scope, Send
from yarl import URL

from replykit_serve.options import APPLICATION

MOST_OPEN = 16  # half of what a replica holds, so that what waits in Ray's router is never starved
_FOLLOW_SECONDS = 1
_IDLE_SECONDS = 4  # less than a replica keeps a connection for
_PASSED_ON = (b"authorization", b"x-request-id")
_OURS = (b"connection", b"date", b"server", b"transfer-encoding")


def in_replica() -> bool:
    try:
        serve.get_replica_context()
    except RayServeException:
        return False
    return True


async def replica_ports() -> list[int]:
    """Of the running replicas on this machine. While none runs, Ray gives its proxy's."""
    client = await asyncio.to_thread(_get_global_client, raise_if_no_controller_running=False)
    groups = await client._controller.get_target_groups.remote(APPLICATION) if client else []
    here = ray.util.get_node_ip_address()
    return [one.port for group in groups if group.protocol == "HTTP" for one in group.targets if one.ip == here]


class Shortcut:
    def __init__(self, find: Callable[[], Awaitable[list[int]]] = replica_ports) -> None:
        self._find = find
        self._ports: list[int] = []
        self._open: Counter[int] = Counter()
        self._following: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, body: bytes, send: Send) -> bool:
        """Whether it has sent a response. The request must be one that does no harm if it is repeated."""
        self._following = self._following or asyncio.create_task(self._follow())
        host, own = scope["server"]
        headers = [(name.decode(), value.decode("latin-1")) for name, value in scope["headers"] if name in _PASSED_ON]
        ports = [port for port in self._ports if port != own and self._open[port] < MOST_OPEN]
        if not ports or not all(value.isascii() and value.isprintable() for _, value in headers):
            return False
        port = min(ports, key=self._open.__getitem__)
        url = URL.build(scheme="http", host=host, port=port, path=scope["path"])
        self._open[port] += 1
        try:
            async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                content = await response.read()
        except aiohttp.ClientError, TimeoutError:
            self._ports = [other for other in self._ports if other != port]
            return False
        finally:
            self._open[port] -= 1
        kept = [(name.lower(), value) for name, value in response.raw_headers if name.lower() not in _OURS]
        await send({"type": "http.response.start", "status": response.status, "headers": kept})
        await send({"type": "http.response.body", "body": content})
        return True

    async def _follow(self) -> None:
        while True:
            try:
                self._ports = await self._find()
            except Exception:  # whatever it was, Ray's way still works, and the next look may too
                self._ports = []
            await asyncio.sleep(_FOLLOW_SECONDS)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
