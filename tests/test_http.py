import pytest
from fastapi.testclient import TestClient

from replykit.suggesting.shelf import Shelf
from replykit_serve.api import MAX_BODY_BYTES, build_api
from replykit_serve.keys import accepted_key, is_accepted, key_digest

QUERY = {"turns": [{"role": "customer", "text": "Where is my refund?"}]}


@pytest.fixture
def client(workspace):
    shelf = Shelf(workspace)

    async def answering(version, query):
        return shelf.answer([(version, query)])[0]

    return TestClient(build_api(workspace, key_digest("secret"), answering), headers={"Authorization": "Bearer secret"})


def test_the_champion_answers_unless_a_model_is_named(client):
    answer = client.post("/v1/suggest", json=QUERY).json()
    assert (answer["model"], answer["version"], len(answer["suggestions"])) == ("nearest", "1", 4)
    assert set(answer["suggestions"][0]) == {"text", "score", "source"}
    assert client.post("/v1/suggest", json=QUERY | {"model": "drmn"}).json()["model"] == "drmn"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic secret", f"Bearer {key_digest('secret')}"])
def test_a_wrong_key_is_refused(client, header):
    assert client.post("/v1/suggest", json=QUERY, headers={"Authorization": header}).status_code == 401


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"{", 422, "not valid JSON"),
        (b"\xff\xfe", 422, "not valid JSON"),
        (b"[" * 5000, 422, "not valid JSON"),
        (b"{}", 422, "`turns`"),
        (b'{"turns": [], "k": 0}', 422, "`k`"),
        (b'{"turns": [], "model": "../x"}', 404, "`model`"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "bytes"),
        (iter([b" " * MAX_BODY_BYTES, b" "]), 413, "bytes"),
    ],
    ids=range(8),
)
def test_bad_input_is_named(client, body, status, named):
    response = client.post("/v1/suggest", content=body)
    assert response.status_code == status
    assert named in response.json()["detail"]


def test_health_needs_no_key_but_a_champion_that_answers(client, workspace):
    (workspace.root / "nearest/memory.jsonl").rename(workspace.root / "aside")
    assert client.get("/healthz", headers={"Authorization": ""}).status_code == 503
    (workspace.root / "aside").rename(workspace.root / "nearest/memory.jsonl")
    assert client.get("/healthz", headers={"Authorization": ""}).status_code == 200


def test_a_key_is_made_once_and_never_stored(workspace, monkeypatch):
    monkeypatch.setenv("REPLYKIT_API_KEY", " ")
    digest, key = accepted_key(workspace)
    assert is_accepted(key, digest)
    assert accepted_key(workspace) == (digest, None)
    assert key not in (workspace.root / "keys.json").read_text()
    monkeypatch.setenv("REPLYKIT_API_KEY", "mine")
    assert accepted_key(workspace) == (key_digest("mine"), None)
