import asyncio
import json
import re
import shutil
import threading
from pathlib import Path

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi import checks
from starlette.responses import PlainTextResponse

from endpoint import KEY, bearer, endpoint, eventually
from factories import query, turns
from replykit.registry.ab_tests import start_test
from replykit.registry.versions import Versions
from replykit.retrieval.memory import Found, Memory
from replykit.suggesting.shelf import Shelf
from replykit_serve.deployment import gpu_share
from replykit_serve.feedback import tables
from replykit_serve.guard import MAX_BODY_BYTES, proxy_middleware
from replykit_serve.keys import Keys, Role, key_digest
from replykit_serve.replicas import wait_until_followed

QUERY = {"turns": [{"role": "customer", "text": "Where is my refund?"}]}


@pytest.fixture
def client(workspace):
    with endpoint(workspace) as client:
        yield client


def answering(client, **fields):
    return client.post("/v1/suggest", json=QUERY | fields).json()["model"]


def crown(workspace, label):
    """Without `promote`'s checks."""
    with Versions.change(workspace) as versions:
        versions.champions.append(label)


def test_the_champion_answers_unless_a_model_is_named(client):
    answer = client.post("/v1/suggest", json=QUERY).json()
    assert (answer["model"], answer["version"], len(answer["suggestions"])) == ("nearest", "1", 4)
    assert set(answer["suggestions"][0]) == {"text", "score", "source"}
    assert answering(client, model="drmn") == "drmn"


def test_a_wrong_key_is_refused_before_the_body_is_judged(client):
    for header in ["", "Bearer", "Bearer wrong", f"Basic {KEY}", f"Bearer {key_digest(KEY)}", b"Bearer \xff"]:
        assert client.post("/v1/suggest", content=b"{", headers={"Authorization": header}).status_code == 401


def test_each_route_needs_its_role(client, workspace):
    open_to = {"/v1/feedback/export": Role.LEAD, "/v1/keys": Role.ADMINISTRATOR, "/v1/me": Role.AGENT}
    for role in Role:
        key = bearer(Keys(workspace).add(f"a-{role}", role))
        statuses = {path: client.get(path, headers=key).status_code for path in open_to}
        assert statuses == {path: 200 if role.includes(least) else 403 for path, least in open_to.items()}
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            status = client.request(method, path, headers=bearer("wrong")).status_code
            assert status == (200 if path == "/healthz" else 401), path


def test_a_key_works_from_its_making_to_its_revoking(client, workspace):
    key = client.post("/v1/keys", json={"name": "maria", "role": "lead"}).json()["key"]
    assert client.get("/v1/me", headers=bearer(key)).json()["role"] == "lead"
    assert client.post("/v1/keys", json={"name": "maria"}).status_code == 409
    assert key not in (workspace.root / "keys.json").read_text() + client.get("/v1/keys").text
    assert [client.delete("/v1/keys/maria").status_code for _ in range(2)] == [204, 404]
    assert client.get("/v1/me", headers=bearer(key)).status_code == 401


def test_a_first_key_is_made_once_and_the_environments_replaces_it(workspace):
    assert Keys(workspace, key_digest("mine")).add_first() is None
    key = Keys(workspace).add_first()
    assert (Keys(workspace).find(key).role, Keys(workspace).add_first()) == (Role.ADMINISTRATOR, None)
    assert [bool(Keys(workspace, key_digest("mine")).find(one)) for one in (key, "mine", "")] == [False, True, False]


def test_a_released_workspace_keeps_its_key(released_workspace):
    Keys(released_workspace).add("maria", Role.AGENT)
    assert Keys(released_workspace).find("released-key").role == Role.ADMINISTRATOR
    with endpoint(released_workspace) as client:
        assert (answering(client), answering(client, model="drmn")) == ("nearest", "drmn")


def test_bad_input_is_named(client):
    served = client.post("/v1/suggest", json=QUERY | {"k": 2}).json()["id"]

    def feedback(**fields):
        return json.dumps({"id": served, "picked": 0, "sent": "Hello."} | fields)

    for path, body, status, named in [
        ("suggest", b"{", 422, "not valid JSON"),
        ("suggest", b"\xff\xfe", 422, "not valid JSON"),
        ("suggest", b"[" * 5000, 422, "not valid JSON"),
        ("suggest", b"{}", 422, "`turns`"),
        ("suggest", b'{"turns": [], "k": 0}', 422, "`k`"),
        ("suggest", b'{"turns": [], "model": "../x"}', 404, "`model`"),
        ("suggest", json.dumps(QUERY | {"profile": dict.fromkeys(range(2001), "x")}), 422, "`profile`"),
        ("suggest", b" " * (MAX_BODY_BYTES + 1), 413, "bytes"),
        ("suggest", iter([b" " * MAX_BODY_BYTES, b" "]), 413, "bytes"),
        ("feedback", feedback(id="unknown"), 404, "`id`"),
        ("feedback", feedback(picked=2), 422, "`picked`"),
        ("feedback", feedback(picked=True), 422, "`picked`"),
        ("feedback", feedback(sent=" "), 422, "`sent`"),
        ("feedback", feedback(), 200, served),
        ("feedback", feedback(), 200, served),
        ("feedback", feedback(picked=None), 409, "`id`"),
    ]:
        response = client.post(f"/v1/{path}", content=body)
        assert (response.status_code, named in response.text) == (status, True), response.text


def test_no_input_gives_a_500_or_an_undocumented_response(client):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    wanted = [checks.status_code_conformance, checks.response_schema_conformance]

    for operation in (result.ok() for result in schema.get_all_operations()):
        modes = [schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE]
        for mode in modes[: 1 + bool(operation.body)]:

            @settings(max_examples=25 if operation.body else 2, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                content = case.body if isinstance(case.body, bytes) else json.dumps(case.body, default=str)
                response = client.request(case.method, case.formatted_path, content=content)
                assert response.status_code < 500
                case.validate_response(response, checks=wanted)

            check()


def test_a_very_long_chat_is_answered_from_its_latest_turns(client):
    chat = turns(*["Hello?", "Hi."] * 10_000, "Where is my refund?")
    long, short = (client.post("/v1/suggest", json={"turns": some}).json() for some in (chat, chat[-200:]))
    assert long["suggestions"] == short["suggestions"] != []


def test_the_documentation_loads_nothing_from_other_hosts(client):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", client.get("/docs").text)
    assert len(links) >= 3
    assert all(link.startswith("/") and client.get(link).is_success for link in links)


def test_a_new_champion_is_loaded_aside(client, workspace, monkeypatch):
    loading, go_on, real = threading.Event(), threading.Event(), Shelf._open

    def slow(shelf, version):
        loading.set()
        assert go_on.wait(60)
        return real(shelf, version)

    monkeypatch.setattr(Shelf, "_open", slow)
    crown(workspace, "frequent:1")
    assert loading.wait(60)
    assert answering(client) == "nearest"
    go_on.set()
    assert len(wait_until_followed(workspace)) == 1
    assert answering(client) == "frequent"


def test_a_champion_that_was_replaced_is_unloaded(client, workspace):
    crown(workspace, "frequent:1")
    assert wait_until_followed(workspace)[0].loaded == ["frequent:1"]


def test_a_corrupt_champion_never_takes_over_even_in_a_new_replica(client, workspace):
    (workspace.root / "drmn/weights.safetensors").write_bytes(b"damaged")
    crown(workspace, "drmn:1")
    assert list(wait_until_followed(workspace)[0].problems) == ["drmn:1"]
    with endpoint(workspace) as late:
        assert (answering(client), answering(late)) == ("nearest", "nearest")
    assert client.get("/healthz").json() == {"status": "degraded"}
    assert client.get("/v1/models").json()["failing"] == ["drmn:1"]
    response = client.post("/v1/suggest", json=QUERY | {"model": "drmn"})
    assert (response.status_code, str(workspace.root) in response.text) == (503, False)


def test_a_removed_version_leaves_memory_even_if_nothing_can_replace_it(client, workspace):
    shutil.rmtree(workspace.root / "frequent")
    with Versions.change(workspace) as versions:
        versions.registered.remove(versions.find("nearest"))
        versions.champions[:] = ["frequent:1"]
    assert wait_until_followed(workspace)[0].loaded == []
    assert (client.get("/healthz").status_code, client.post("/v1/suggest", json=QUERY).status_code) == (503, 503)


def test_a_failed_search_is_said_to_be_degraded(client, monkeypatch):
    real = Memory.find
    monkeypatch.setattr(Memory, "find", lambda *given: Found(real(*given).matches, "The search server is down."))
    assert client.post("/v1/suggest", json=QUERY).json()["degraded"] == "The search server is down."
    assert client.get("/healthz").json() == {"status": "degraded"}


def test_one_failing_query_spares_its_batch_and_the_log(client, workspace, monkeypatch):
    service, real = client.app.state.service, Memory.find

    def find(memory, lookups, k):
        if any("zeppelin" in lookup.context.turns[0].text for lookup in lookups):
            raise ValueError("zeppelin")
        return real(memory, lookups, k)

    monkeypatch.setattr(Memory, "find", find)
    routes = [service.live.router.route(query(text)) for text in ("Refund?", "zeppelin")]
    good, bad = asyncio.run(service.answer_batch(routes))
    assert (good.model, type(bad)) == ("nearest", ValueError)
    assert client.post("/v1/suggest", json={"turns": turns("zeppelin"), "customer_id": "zeppelin"}).status_code == 503
    client.get("/zeppelin?zeppelin", headers={"X-Request-ID": "my zeppelin"})
    client.post("/v1/suggest", json=QUERY, headers={"X-Request-ID": "desk-7"})
    log = "".join(map(Path.read_text, (workspace.root / "logs").iterdir()))
    assert ("zeppelin" in log, "refund" in log, "ValueError" in log) == (False, False, True)
    wanted = {"request": "desk-7", "route": "/v1/suggest", "status": 200, "key": "administrator", "model": "nearest:1"}
    assert wanted.items() <= json.loads(log.splitlines()[-1]).items()


def test_metrics_cover_every_replica_and_feedback_keeps_its_arm(client, workspace):
    test = start_test(workspace, "frequent")
    with endpoint(workspace) as other:
        wait_until_followed(workspace)
        for chat in range(20):
            answer = (client, other)[chat % 2].post("/v1/suggest", json=QUERY | {"conversation_id": chat}).json()
            client.post("/v1/feedback", json={"id": answer["id"], "picked": None, "sent": "No."})

        def answers():
            families = text_string_to_metric_families(client.get("/metrics").text)
            return [sample for family in families if family.name == "replykit_answers" for sample in family.samples]

        eventually(lambda: sum(sample.value for sample in answers()) == 20)
        assert len({sample.labels["replica"] for sample in answers()}) == 2
    with client.app.state.service.store.transaction() as connection:
        arms = {(row.test, row.arm, row.model) for row in connection.execute(tables.feedback.select())}
    assert arms == {(test.name, "a", "nearest"), (test.name, "b", "frequent")}


def test_the_proxy_tries_again_only_what_is_safe_to_repeat():
    bodies = []

    async def dying_once(scope, receive, send):
        bodies.append((await receive())["body"])
        if len(bodies) == 2:
            await PlainTextResponse("answered")(scope, receive, send)

    async def no_shortcut(scope, body, send):
        return False

    proxy = TestClient(proxy_middleware()[0].cls(dying_once, no_shortcut))
    assert proxy.post("/v1/suggest", content=b"query").text == "answered"
    assert proxy.post("/v1/keys", content=b"key").status_code == 503
    assert bodies == [b"query", b"query", b"key"]


def test_every_replica_fits_on_the_gpus():
    assert [gpu_share(*given) for given in [(0, 4), (1, 1), (1, 3), (2, 3), (8, 2)]] == [0, 1, 0.33, 0.5, 1]
