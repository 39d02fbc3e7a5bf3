"""A real `replykit serve`, and agents who keep it busy from this process. benchmarks/serving.py uses them too."""

import http.client
import itertools
import json
import os
import re
import selectors
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
from sqlalchemy import select

from processes import family, free_port, read_until, replykit, running
from replykit.conversations.sample import sample_conversations
from replykit_serve.feedback.rows import row_id
from replykit_serve.feedback.store import FeedbackStore
from replykit_serve.feedback.tables import feedback
from replykit_serve.replicas import running as reporting

_QUERIES = [asked for chat in sample_conversations(60) for asked, _ in chat.queries("agent")]
_MARK = re.compile(r"(?:7700|zq)(\d{6})")


def marked_query(number, **fields):
    """A turn of the synthetic sample, with an order number and an address that no other query has."""
    asked = _QUERIES[number % len(_QUERIES)].model_dump(mode="json", exclude_none=True)
    for turn in asked["turns"]:
        turn["text"] = re.sub(r"\d{6,}", f"7700{number:06}", turn["text"])
    asked["turns"][0]["text"] += f" I'm zq{number:06}@example.com."
    return asked | {"conversation_id": f"chat {number}"} | fields


def marks(answer):
    """The numbers of the queries whose values it shows."""
    return {int(found) for one in answer["suggestions"] for found in _MARK.findall(one["text"])}


class Service:
    def __init__(self, workspace, process, port, key):
        self.workspace, self.process, self.port, self.key = workspace, process, port, key

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=300))

    def _send(self, connection, path, content):
        connection.request("POST", path, json.dumps(content).encode(), {"Authorization": f"Bearer {self.key}"})

    def post(self, connection, path, content):
        self._send(connection, path, content)
        response = connection.getresponse()
        body = response.read()
        return response.status, json.loads(body) if response.status == 200 else body

    def is_healthy(self):
        with suppress(OSError, http.client.HTTPException), self.connect() as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        return False

    def ask(self, query):
        with self.connect() as connection:
            status, answer = self.post(connection, "/v1/suggest", query)
        assert status == 200, answer
        return answer

    def command(self, *arguments, **options):
        return replykit(*arguments, "--workspace", self.workspace.root, **options)

    def three_ways(self, queries):
        """The answers to 16 clients, to one, and from `replykit suggest`."""
        with ThreadPoolExecutor(16) as pool:
            together = list(pool.map(self.ask, queries))
        printed = self.command("suggest", input="".join(f"{json.dumps(query)}\n" for query in queries)).stdout
        ways = together, map(self.ask, queries), map(json.loads, printed.splitlines())
        return [[answer | {"id": ""} for answer in way] for way in ways]

    def burst(self, queries):
        """Send all before any is answered. Gives the statuses, and the seconds until the last refusal."""
        statuses, refused = Counter(), 0.0
        with ExitStack() as stack, selectors.DefaultSelector() as waiting:
            connections = [stack.enter_context(self.connect()) for _ in queries]
            for connection in connections:
                connection.connect()
            started = time.monotonic()
            for connection, query in zip(connections, queries, strict=True):
                self._send(connection, "/v1/suggest", query)
                waiting.register(connection.sock, selectors.EVENT_READ, connection)
            while waiting.get_map():
                for ready, _ in waiting.select():
                    waiting.unregister(ready.fileobj)
                    statuses[status := ready.data.getresponse().status] += 1
                    refused = refused if status == 200 else time.monotonic() - started
        return statuses, refused

    def replicas(self):
        """Those of its own processes that report as replicas."""
        pids = {replica.pid for replica in reporting(self.workspace)}
        found = []
        for member in family(self.process):
            with suppress(psutil.Error):
                found += [member] * (member.pid in pids and member.status() != psutil.STATUS_ZOMBIE)
        return found

    def kill(self):
        """`kill -9`, of every process at once."""
        members = family(self.process)
        for member in reversed(members):
            with suppress(psutil.Error):
                member.kill()
        psutil.wait_procs(members, timeout=3)


@contextmanager
def served(workspace, *options, **variables):
    port = free_port()
    # A service that is killed cannot remove its temporary files. The path is short, for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True) as temporary:
        environment = os.environ | {"TMPDIR": temporary} | variables
        arguments = "serve", "--workspace", workspace.root, "--port", port, *options
        with running("replykit", *arguments, env=environment) as process:
            try:
                made = re.search(r"once: (\S+)", read_until(process.stdout, "Serving"))
            except AssertionError:
                raise AssertionError(process.stderr.read()) from None
            yield Service(workspace, process, port, variables.get("REPLYKIT_API_KEY") or made[1])


class Traffic:
    """Each client asks, gives feedback and rests, until the block ends. It never tries a request again."""

    _numbers = itertools.count()

    def __init__(self, service, clients, rest=0.0, feedback_every=1, **fields):
        self.statuses, self.models = Counter(), Counter()
        self.acknowledged, self.leaks = [], 0
        self._plan = service, rest, feedback_every, fields
        self._stop, self._counting = threading.Event(), threading.Lock()
        self._clients = [threading.Thread(target=self._client) for _ in range(clients)]

    def __enter__(self):
        for client in self._clients:
            client.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._clients:
            client.join()

    @property
    def failed(self):
        return self.statuses.total() - self.statuses[200]

    def missing(self, workspace):
        """The acknowledged feedback that the workspace's database lacks."""
        with closing(FeedbackStore(workspace)) as store, store.transaction() as connection:
            return set(map(row_id, self.acknowledged)) - set(connection.scalars(select(feedback.c.answer)))

    def _client(self):
        service, rest, feedback_every, fields = self._plan
        with service.connect() as connection:
            while not self._stop.wait(rest):
                number = next(self._numbers)
                if not (answer := self._post(connection, "/v1/suggest", marked_query(number, **fields))):
                    continue
                with self._counting:
                    self.models[f"{answer['model']}:{answer['version']}"] += 1
                    self.leaks += len(marks(answer) - {number})
                given = {"id": answer["id"], "picked": 0 if answer["suggestions"] else None, "sent": "One moment."}
                if number % feedback_every == 0 and self._post(connection, "/v1/feedback", given):
                    self.acknowledged.append(answer["id"])

    def _post(self, connection, path, content):
        try:
            status, body = self._plan[0].post(connection, path, content)
        except OSError, http.client.HTTPException:
            status, body = "no response", None
            connection.close()
        with self._counting:
            self.statuses[status] += 1
        if status != 200:
            self._stop.wait(0.1)
        return body if status == 200 else None
