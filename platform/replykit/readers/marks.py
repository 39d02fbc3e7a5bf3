"""The columns that mark a message as private, deleted or a bot's."""

from collections.abc import Iterable

from replykit.readers import report
from replykit.readers.names import name_key, name_keys, name_words
from replykit.readers.refusal import Refusal

_YES = name_keys("true t yes y 1 x on wahr ja vrai oui verdadero verdadeiro vero sí si 是")
_NO = name_keys("false f no n 0 off falsch nein faux non falso 否")
_UNSET = name_keys("null none nan nat na n/a") | {"", "-"}
_SHOWN = name_keys("public external everyone all customer visible public_reply public_comment")
_HIDDEN_WORDS = name_keys("private internal note notes whisper hidden agents 备注 内部")

_FILLER = name_keys("is was comment message msg reply part flag to for only from by content attributes meta")
_FIELDS = {
    "public": name_keys("public visible visible_customer customer_visible visibility 公开 是否公开"),
    "private": name_keys("private internal hidden confidential whisper privacy private_note internal_note 内部"),
    "deleted": name_keys("deleted deleted_at deleted_on removed redacted 已删除"),
    "bot": name_keys("bot automated auto_generated sender_bot author_bot"),
    "kind": name_keys("type kind event event_type entry_type 类型 消息类型"),
    "status": name_keys("status state"),
}
_REASONS = {"private": report.PRIVATE, "deleted": report.DELETED, "bot": report.BOT}
_KINDS = {
    report.PRIVATE: _HIDDEN_WORDS,
    report.DELETED: name_keys("deleted removed redacted"),
    report.BOT: name_keys("bot automated autoreply"),
    report.EVENT: name_keys("system activity event"),
}
_SECRETIVE = name_keys("private internal public visible visibility hidden confidential privé privat intern")
_HARMLESS_ENDS = name_keys("id url link name ip key number ref reference code")


def mark_field(column: str) -> str | None:
    words = name_words(column)
    key = "".join(word for word in words if word not in _FILLER and word != "metadata")
    if words == ["is", "note"]:
        return "private"
    return next((field for field, keys in _FIELDS.items() if key in keys), None)


def may_mark_notes(column: str) -> bool:
    """Whether reading past this unknown column could let a private note through."""
    words = name_words(column)
    return not _SECRETIVE.isdisjoint(words) and words[-1] not in _HARMLESS_ENDS


def drop_reason(marks: Iterable[tuple[str, str, str]], from_customer: bool) -> str:
    """Why a message with these (field, column, value) marks is dropped, or an empty string."""
    for field, column, value in marks:
        if field in ("kind", "status"):
            # A status is often the ticket's, and `waiting on internal team` marks no note.
            words = name_words(value) if field == "kind" else [name_key(value)]
            reason = next((reason for reason, keys in _KINDS.items() if not keys.isdisjoint(words)), "")
        elif field == "public":
            reason = "" if _is_public(column, value, from_customer) else report.PRIVATE
        else:
            reason = _REASONS[field] if _is_set(field, column, value) else ""
        if reason:
            return reason
    return ""


def _is_public(column: str, value: str, from_customer: bool) -> bool:
    key = _flag_key(value)
    if key in _YES or key in _SHOWN or (key in _UNSET and from_customer):
        return True
    if key in _NO or not _HIDDEN_WORDS.isdisjoint(name_words(value)):
        return False
    raise _unclear(column)


def _is_set(field: str, column: str, value: str) -> bool:
    key = _flag_key(value)
    if key in _NO or key in _UNSET or (field == "private" and key in _SHOWN):
        return False
    is_time = field == "deleted" and key[0].isdigit()
    if key in _YES or is_time or key in _KINDS[_REASONS[field]]:
        return True
    raise _unclear(column)


def _flag_key(value: str) -> str:
    # pandas writes a column of flags with gaps as 1.0 and 0.0.
    return name_key(value.strip().removesuffix(".0"))


def _unclear(column: str) -> Refusal:
    cause = f"`{column}` is neither true nor false, so the message may be one to drop"
    return Refusal(f"{cause}. Correct it, or add --ignore-column '{column}'")
