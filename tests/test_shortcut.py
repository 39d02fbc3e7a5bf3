"""The proxy's shortcut, to stand-ins for replicas on loopback. test_serving_on_ray.py has it on Ray."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from processes import free_port
from replykit_serve import shortcut as shortcuts
from replykit_serve.guard import proxy_middleware
from replykit_serve.shortcut import MOST_OPEN, Shortcut

PROXY_PORT = 1


@asynccontextmanager
async def shortcut_to(*replicas, more=()):
    """A replica is a handler of requests. Gives a function that tries one, and returns what was sent back."""
    servers = [RawTestServer(replica, host="127.0.0.1") for replica in replicas]
    for server in servers:
        await server.start_server()

    async def ports():
        return [*more, *(server.port for server in servers)]

    shortcut = Shortcut(ports)

    async def ask(*headers):
        sent = []

        async def send(message):
            sent.append(message)

        scope = {"server": ("127.0.0.1", PROXY_PORT), "path": "/v1/suggest", "headers": list(headers)}
        assert await shortcut(scope, b"{}", send) == bool(sent)
        return sent

    assert not await ask()  # it has yet to hear of any
    await asyncio.sleep(0)
    try:
        yield ask
    finally:
        await shortcut._session.close()
        for server in servers:
            await server.close()


async def echo(request):
    seen = {name.lower(): value for name, value in request.headers.items()}
    told = f"{await request.text()} {seen['authorization']} {'cookie' in seen}" if "authorization" in seen else ""
    return web.Response(status=401, text=told, headers={"WWW-Authenticate": "Bearer"})


def test_a_request_and_its_response_pass_through_with_only_the_headers_that_count():
    async def run():
        async with shortcut_to(echo) as ask:
            start, body = await ask((b"authorization", b"Bearer k"), (b"cookie", b"a=b"))
            assert (start["status"], body["body"]) == (401, b"{} Bearer k False")
            assert {name for name, _ in start["headers"]} == {b"www-authenticate", b"content-type", b"content-length"}
            assert not await ask((b"authorization", "Bearer clé".encode()))

    asyncio.run(run())


def test_a_dead_replica_and_the_proxy_itself_are_left_to_ray():
    async def run():
        async with shortcut_to(echo, more=[PROXY_PORT, free_port()]) as ask:
            assert [bool(await ask()) for _ in range(3)] == [False, True, True]

    asyncio.run(run())


def test_replicas_share_the_load_and_what_they_cannot_hold_is_left_to_ray():
    async def run():
        released, held = asyncio.Event(), []

        async def slow(request):
            held.append(request.url.port)
            if len(held) == 2 * MOST_OPEN:
                released.set()
            await released.wait()
            return web.Response()

        async with shortcut_to(slow, slow) as ask:
            answered = await asyncio.gather(*(ask() for _ in range(2 * MOST_OPEN + 5)))
        assert answered.count([]) == 5
        assert held.count(held[0]) == MOST_OPEN

    asyncio.run(run())


def test_a_replica_answers_for_itself_and_passes_nothing_on(monkeypatch):
    monkeypatch.setattr(shortcuts.serve, "get_replica_context", object)
    monkeypatch.setattr(shortcuts, "Shortcut", None)
    seen = []

    async def app(scope, receive, send):
        seen.append(dict(scope["headers"]))

    async def receive():
        return {"type": "http.request"}

    ((kind, arguments, _),) = proxy_middleware()
    scope = {"type": "http", "method": "POST", "path": "/v1/suggest", "headers": [(b"x-session-id", b"1")]}
    asyncio.run(kind(app, *arguments)(scope, receive, None))
    assert [set(headers) for headers in seen] == [{b"x-request-id", b"x-request-disconnect-disabled"}]
