"""Synthetic exports, shaped as each help desk's API reference describes them."""

import pytest


def comment(number, author, body, **more):
    time = f"2026-05-20T08:00:{number:02}Z"
    fields = {"id": number, "author_id": author, "created_at": time, "public": True}
    return fields | {"body": f"**{body}**", "html_body": f"<div><b>{body}</b></div>"} | more


COMMENTS = [
    comment(1, 10, "Help"),
    comment(2, 20, "SECRET", public=False),
    comment(3, 20, "SECRET", via={"channel": "Rule"}),
    comment(4, -1.0, "SECRET"),
    comment(5, 11, "Me too"),
    comment(6, 20, "Done"),
]
ZENDESK_SAID = ["customer: Help", "customer: Me too", "agent: Done"]


def test_zendesk_export(desk):
    requester = {"id": 10, "name": "Jo Lee", "role": "end-user"}
    ticket = {"id": 7, "requester": requester, "collaborator_ids": [11], "comments": COMMENTS[::-1]}
    bare = {"id": 8, "requester_id": 10, "subject": "s", "description": "d"}
    (chat,) = desk.read("export.jsonl", [ticket, bare])
    assert [f"{turn.role}: {turn.text}" for turn in chat.turns] == ZENDESK_SAID
    assert (chat.id, chat.customer_id, chat.profile) == ("7", "10", {"name": "Jo Lee"})
    assert desk.report.dropped_messages == {"private note": 1, "from a bot": 1, "system message or event": 1}
    assert desk.report.dropped_conversations == {"exported without its messages": 1}


def test_zendesk_comments_need_their_users(desk):
    users = [{"id": 10, "role": "end-user"}, {"id": 11, "role": "end-user"}, {"id": 20, "role": "admin"}]
    assert list(desk.said("7.json", {"comments": COMMENTS, "users": users}).values()) == [ZENDESK_SAID]
    assert "who the customer is" in desk.refusal("7.json", {"comments": COMMENTS})


def test_a_zendesk_comment_must_say_whether_it_is_public(desk):
    ticket = {"id": 7, "requester_id": 1, "comments": [{"author_id": 2, "body": "SECRET"}]}
    assert "`comments[0].public` is missing" in desk.refusal("7.json", {"tickets": [ticket]})


def part(number, kind, body, author="admin", **more):
    fields = {"id": str(number), "part_type": kind, "body": body, "created_at": 1772442000 + number}
    return fields | {"author": {"type": author, "id": "a1"}} | more


def test_intercom(desk):
    parts = [
        part(1, "comment", "<p>SECRET</p>", "bot"),
        part(2, "note", "<p>SECRET</p>"),
        part(3, "note_and_reopen", "<p>SECRET</p>"),
        part(4, "conversation_summary", "<p>SECRET</p>"),
        part(5, "comment", "<p>SECRET</p>", redacted=True),
        part(6, "comment", "<p>SECRET</p>") | {"author": {"type": "admin", "from_ai_agent": True}},
        part(7, "assignment", "<p>On it</p>"),
        part(8, "close", None),
    ]
    source = {"id": "99", "body": "<p>Help</p>", "author": {"type": "lead", "id": "u1", "name": "Jo"}}
    listed = {"type": "conversation", "id": "5", "created_at": 1772442000, "source": source}
    full = listed | {"conversation_parts": {"conversation_parts": parts}}
    (chat,) = desk.read("intercom.json", {"conversations": [full, listed | {"id": "6"}]})
    assert [(turn.role, turn.text) for turn in chat.turns] == [("customer", "Help"), ("agent", "On it")]
    assert (chat.customer_id, chat.profile) == ("u1", {"name": "Jo"})
    assert desk.report.dropped_messages["private note"] == 2
    assert desk.report.dropped_conversations == {"exported without its messages": 1}


def message(number, kind, content, sender="user", **more):
    fields = {"id": number, "conversation_id": 3, "message_type": kind, "content": content, "private": False}
    return fields | {"created_at": 1772442000, "sender": {"id": number, "type": sender}} | more


MESSAGES = [
    message(1, 0, "Help", "contact"),
    message(2, 1, "SECRET", private=True),
    message(3, 1, "SECRET", "agent_bot"),
    message(4, 2, "SECRET"),
    message(5, 3, "SECRET"),
    message(6, 1, "SECRET", content_attributes={"deleted": True}),
    message(7, 1, "SECRET", status="failed"),
    message(8, 1, "Done"),
]
CHATWOOT = {
    "pages.jsonl": [{"meta": {}, "payload": MESSAGES[4:]}, {"meta": {}, "payload": MESSAGES[:5]}],
    "conversation.json": [{"id": 3, "messages": MESSAGES}],
    "messages.jsonl": MESSAGES,
}


@pytest.mark.parametrize("name", CHATWOOT)
def test_chatwoot(desk, name):
    (chat,) = desk.read(name, CHATWOOT[name])
    assert [(turn.role, turn.text) for turn in chat.turns] == [("customer", "Help"), ("agent", "Done")]
    assert (chat.id, chat.customer_id) == ("3", "1")


def test_a_message_deleted_between_two_exports_stays_out(desk):
    later = message(8, 1, "This message was deleted", content_attributes={"deleted": True})
    assert desk.said("twice.jsonl", [*MESSAGES, later]) == {"3": ["customer: Help"]}
