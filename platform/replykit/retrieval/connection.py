"""Requests to Elasticsearch or OpenSearch, each through its own client. Nothing else imports either."""

import json
import logging
import os
import ssl
from base64 import b64encode
from collections.abc import Callable, Iterator
from time import sleep
from typing import Any

from replykit.errors import ReplykitError
from replykit.retrieval.settings import API_KEY, CERTIFICATES, PASSWORD, USER

Send = Callable[[str, str, bytes | None, dict[str, str], float], tuple[int, Any]]

BUSY = {429, 502, 503, 504}
_PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)
_PATIENT_TIMEOUT = 120.0
_DETAIL = 300
_UNREACHABLE = "cannot be reached"
_SLOW = "did not answer in time"
_UNTRUSTED = "failed the TLS check"
_FOREIGN = "is neither Elasticsearch nor OpenSearch"


class ServerError(ReplykitError):
    """`reason` is fit for any caller: it has no address, no secret and none of the server's words."""

    def __init__(self, message: str, reason: str = "", passing: bool = False, status: int = 0) -> None:
        super().__init__(message)
        self.reason, self.passing, self.status = reason, passing, status


class _NoAnswer(Exception):
    """What went wrong, and the client's words for it."""


class Connection:
    """With a `timeout`, a request is tried once. Without, it is patient, and tried again after longer and longer."""

    def __init__(self, url: str, product: str, timeout: float | None = None) -> None:
        self.url = url.rstrip("/")
        self._timeout = timeout
        self._headers = {"accept": "application/json"} | self._authorization()
        self._send = _CLIENTS[product](self.url, self._tls())

    def request(self, method: str, path: str, body: dict | list[dict] | None = None) -> Any:
        """A list is sent a line for each item, as the bulk and multi-search APIs want."""
        return self.retrying(lambda: self.request_once(method, path, body))

    def retrying[T](self, attempt: Callable[[], T]) -> T:
        for pause in () if self._timeout else _PAUSES:
            try:
                return attempt()
            except ServerError as error:
                if not error.passing:
                    raise
            sleep(pause)
        return attempt()

    def request_once(self, method: str, path: str, body: dict | list[dict] | None = None) -> Any:
        lines = [] if body is None else body if isinstance(body, list) else [body]
        data = "".join(f"{json.dumps(line)}\n" for line in lines).encode() or None
        kind = {"content-type": "application/x-ndjson" if isinstance(body, list) else "application/json"}
        try:
            status, answer = self._send(method, path, data, self._headers | kind, self._timeout or _PATIENT_TIMEOUT)
        except _NoAnswer as error:
            what, detail = error.args
            raise self.failure(what, detail, passing=what in (_UNREACHABLE, _SLOW)) from None
        if status >= 300:
            raise self.refusal(status, answer.get("error") if isinstance(answer, dict) else None)
        if not isinstance(answer, dict):
            raise self.failure(_FOREIGN, "its answer is not a JSON object")
        return answer

    def refusal(self, status: int, error: Any, what: str = "refused a request") -> ServerError:
        """The error for a request, or for one item of it."""
        if status == 401:  # the server's words may quote the credentials
            return self.failure("refused the credentials", f"HTTP 401. Check {API_KEY}, or {USER} and {PASSWORD}")
        what = "is busy or unavailable" if status in BUSY else what
        return self.failure(what, ": ".join([f"HTTP {status}", *_causes(error)]), status in BUSY, status)

    def failure(self, what: str, detail: str, passing: bool = False, status: int = 0) -> ServerError:
        detail = " ".join(detail.split())[:_DETAIL].rstrip(".")
        message = f"The search server at {self.url} {what}: {detail}."
        return ServerError(message, f"the search server {what}", passing, status)

    def check_shards(self, answer: dict) -> None:
        """A search that lost a shard, or ran out of time, still answers 200."""
        shards = answer.get("_shards", {})
        if shards.get("failed"):
            first = (shards.get("failures") or [{}])[0]
            raise self.failure("has a failed shard", ": ".join(_causes(first.get("reason"))) or "no cause given", True)
        if answer.get("timed_out"):
            raise self.failure(_SLOW, "a search timed out", passing=True)

    def _authorization(self) -> dict[str, str]:
        if key := os.environ.get(API_KEY, "").strip():
            if not (key.isascii() and key.isprintable()):  # or the HTTP library would quote it
                raise self.failure("cannot be logged in to", f"{API_KEY} must be the key's encoded form, on one line")
            return {"authorization": f"ApiKey {key}"}
        if user := os.environ.get(USER):
            login = f"{user}:{os.environ.get(PASSWORD, '')}"
            return {"authorization": f"Basic {b64encode(login.encode()).decode()}"}
        return {}

    def _tls(self) -> ssl.SSLContext | None:
        try:
            secure = self.url.lower().startswith("https:")
            return ssl.create_default_context(cafile=os.environ.get(CERTIFICATES) or None) if secure else None
        except OSError as error:
            raise self.failure(_UNTRUSTED, f"{CERTIFICATES} is not a file of certificates ({error.strerror})") from None


def product_at(url: str) -> str:
    """Elasticsearch's client talks to nothing else, so the other one asks."""
    connection = Connection(url, "opensearch")
    version = connection.request("GET", "/").get("version")
    if not isinstance(version, dict) or "number" not in version:
        raise connection.failure(_FOREIGN, "it gives no version")
    return "opensearch" if version.get("distribution") == "opensearch" else "elasticsearch"


def _causes(error: Any) -> Iterator[str]:
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        yield from (str(error[key]) for key in ("type", "reason") if error.get(key))
    elif error:
        yield str(error)


def _no_answer(error: BaseException, slow: bool, insecure: bool) -> _NoAnswer:
    while below := error.__cause__ or error.__context__:
        error = below
    detail = getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error)
    if insecure:
        return _NoAnswer(_UNTRUSTED, f"{detail}. For a private authority, set {CERTIFICATES}")
    return _NoAnswer(_SLOW if slow else _UNREACHABLE, detail)


def _elasticsearch(url: str, tls: ssl.SSLContext | None) -> Send:
    import elasticsearch as library

    logging.getLogger("elastic_transport").setLevel(logging.ERROR)
    secure: dict[str, Any] = {"ssl_context": tls} if tls else {}
    client = library.Elasticsearch(url, max_retries=0, **secure)

    def send(method: str, path: str, data: bytes | None, headers: dict[str, str], timeout: float) -> tuple[int, Any]:
        try:
            answer = client.options(request_timeout=timeout).perform_request(method, path, headers=headers, body=data)
        except library.UnsupportedProductError:
            raise _NoAnswer(_FOREIGN, "its answer lacks Elasticsearch's mark") from None
        except library.ApiError as error:
            return error.status_code, error.body
        except library.SerializationError:
            raise _NoAnswer(_UNREACHABLE, "the answer is not JSON") from None
        except library.TransportError as error:
            slow, insecure = isinstance(error, library.ConnectionTimeout), isinstance(error, library.SSLError)
            raise _no_answer(error, slow, insecure) from None
        return answer.meta.status, answer.body

    return send


def _opensearch(url: str, tls: ssl.SSLContext | None) -> Send:
    import opensearchpy as library

    logging.getLogger("opensearch").setLevel(logging.ERROR)  # it logs each failure, with the request
    client = library.OpenSearch(url, max_retries=0, ssl_context=tls)

    def send(method: str, path: str, data: bytes | None, headers: dict[str, str], timeout: float) -> tuple[int, Any]:
        try:
            return 200, client.transport.perform_request(method, path, body=data, headers=headers, timeout=timeout)
        except library.ConnectionError as error:
            slow, insecure = isinstance(error, library.ConnectionTimeout), isinstance(error, library.SSLError)
            raise _no_answer(error, slow, insecure) from None
        except library.TransportError as error:
            return int(error.status_code), error.info
        except library.SerializationError:
            raise _NoAnswer(_FOREIGN, "its answer is not JSON") from None

    return send


_CLIENTS = {"elasticsearch": _elasticsearch, "opensearch": _opensearch}
