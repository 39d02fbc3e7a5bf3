"""The HTTP API. It knows nothing of Ray."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import ValidationError

from replykit.conversations.schema import Answer, Query
from replykit.errors import ReplykitError
from replykit.registry.versions import NoSuchModel, Version, resolve
from replykit.validation import explain
from replykit.workspace import Workspace
from replykit_serve.keys import is_accepted

MAX_BODY_BYTES = 1 << 20

Answering = Callable[[Version, Query], Awaitable[Answer]]


def build_api(workspace: Workspace, key_digest: str, answering: Answering) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    api = FastAPI(title="replykit", openapi_url=None)

    async def answer(query: Query) -> Answer:
        try:
            return await answering(resolve(workspace, query.model), query)
        except NoSuchModel as error:
            raise HTTPException(404, f"`model`: {error}") from None
        except ReplykitError:  # its message holds paths, which are not for callers
            raise HTTPException(503, "The model cannot be loaded. `replykit suggest` will say why.") from None

    @api.get("/healthz")
    async def health() -> dict[str, str]:
        await answer(Query(turns=[]))
        return {"status": "ok"}

    @api.post("/v1/suggest")
    async def suggest(request: Request) -> Response:
        _check_key(request, key_digest)
        try:
            query = Query.model_validate_json(await _body(request))
        except ValidationError as error:
            raise HTTPException(422, explain(error)) from None
        return Response((await answer(query)).model_dump_json(), media_type="application/json")

    return api


def _check_key(request: Request, digest: str) -> None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not is_accepted(key.strip(), digest):
        raise HTTPException(401, "Send a valid key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"A query may have up to {MAX_BODY_BYTES:,} bytes. Send the latest turns only.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body).removeprefix(b"\xef\xbb\xbf")
