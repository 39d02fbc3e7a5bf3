"""Which column holds what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from replykit.readers.marks import mark_field, may_mark_notes
from replykit.readers.names import name_key, name_keys, name_words
from replykit.readers.options import MARK_FIELDS, ReadOptions
from replykit.readers.refusal import Refusal

REQUIRED = ("conversation", "role", "text")
_CHAT_FIELDS = ("conversation", "customer", "sender", "issue")

# The best names come first. Two columns of the same rank are ambiguous.
_USUAL = {
    "conversation": (
        "conversation_id chat_id dialogue_id dialog_id convo_id conv_id 会话id 会话编号",
        "ticket_id thread_id case_id ticket_number case_number",
        "session_id conversation chat ticket session thread",
        "id",
    ),
    "role": (
        "role sender_type author_type sender_role author_role speaker_role from_type from_role 角色",
        "direction user_type user_role",
        "speaker sender author from 发送方 发送者",
    ),
    "text": (
        "text message body content utterance message_text message_body message_content comment_body msg "
        "内容 消息 消息内容",
        "plain_body body_text plain_text",
        "html_body body_html html",
        "comment",
    ),
    "time": (
        "sent_at sent_time message_time message_timestamp message_created_at comment_created_at 发送时间",
        "timestamp time datetime created_at created created_on created_time sent ts 时间",
    ),
    "date": ("date message_date sent_date created_date 日期",),
    "order": ("turn turn_index turn_number turn_id message_index message_number sequence seq",),
    "customer": ("customer_id 客户id", "requester_id contact_id visitor_id client_id end_user_id"),
    "sender": ("sender_id author_id", "user_id 用户id"),
    "issue": ("issue issue_type", "topic", "intent", "category"),
    "id": ("message_id comment_id msg_id", "id"),
}
_RANKS = {field: [name_keys(names) for names in ranks] for field, ranks in _USUAL.items()}

_PROFILE_STARTS = name_keys(
    "profile customer requester contact visitor client member membership loyalty account order subscription "
    "product item shipping delivery billing payment refund plan tier segment vip country city language locale"
)
_PROFILE_NAMES = name_keys("name first_name last_name full_name email phone address company 会员等级 订单号")
# Written about the customer, or after the chat.
_NEVER_PROFILE = name_keys("note notes comment comments rating satisfaction csat feedback score")


class NoColumn(Refusal):
    """A required column was not found."""


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    fields: dict[str, int]
    marks: list[tuple[str, int]]
    profile: dict[str, int]
    unread: list[int]


def find_header(rows: Sequence[tuple[int, list[str]]], options: ReadOptions) -> int:
    """The position of the first of these numbered rows that names the required columns."""
    if not any(cell.strip() for _, row in rows for cell in row):
        raise Refusal("the file is empty")
    lacking = []
    for position, (line, row) in enumerate(rows):
        keys = _keys([cell[:100] for cell in row[:1000]], options)
        missing = [field for field in REQUIRED if not _candidates(field, keys, options)]
        if not missing:
            return position
        lacking.append((missing, line))
    missing, line = min(lacking, key=lambda entry: len(entry[0]))
    raise _no_column(missing, options, line)


def match_columns(header: Sequence[str], options: ReadOptions, required: Sequence[str]) -> Columns:
    keys = _keys(header, options)
    given_marks = {name_key(name): field for field, name in options.columns if field in MARK_FIELDS}
    fields = _match_fields(header, keys, options, required)
    columns = Columns(fields, [], {}, [])
    for index, (name, key) in enumerate(zip(header, keys, strict=True)):
        if not key or index in fields.values():
            continue
        mark = given_marks.get(key) or mark_field(name)
        if mark:
            columns.marks.append((mark, index))
        if profile_name := _profile_name(name, options, usual=not mark):
            columns.profile[profile_name] = index
        elif not mark and may_mark_notes(name):
            choices = f"--column 'private={name}', --column 'public={name}' or --ignore-column '{name}'"
            raise Refusal(f"the column `{name}` may mark private notes. Add {choices}")
        elif not mark:
            columns.unread.append(index)
    return columns


@lru_cache(maxsize=256)
def chat_fields(header: tuple[str, ...], options: ReadOptions) -> tuple[dict[str, int], dict[str, int]]:
    """The fields and the profile among the keys that a chat has beside its list of messages."""
    keys = _keys(header, options)
    found = {field: _candidates(field, keys, options) for field in _CHAT_FIELDS}
    fields = {field: positions[0] for field, positions in found.items() if positions}
    others = [index for index, key in enumerate(keys) if key and index not in fields.values()]
    return fields, {name: index for index in others if (name := _profile_name(header[index], options))}


@lru_cache(maxsize=256)
def names_chat(header: tuple[str, ...], options: ReadOptions) -> bool:
    """Whether a message has a key for its chat, other than a bare `id`."""
    return bool(_candidates("conversation", [key for key in _keys(header, options) if key != "id"], options))


def _keys(header: Sequence[str], options: ReadOptions) -> list[str]:
    ignored = {name_key(name) for name in options.ignore}
    return ["" if key in ignored else key for key in map(name_key, header)]


def _match_fields(
    header: Sequence[str], keys: list[str], options: ReadOptions, required: Sequence[str]
) -> dict[str, int]:
    fields: dict[str, int] = {}
    for field in _RANKS:
        if field == "conversation" and field not in required:
            continue
        found = [index for index in _candidates(field, keys, options) if index not in fields.values()]
        if len(found) > 1:
            first, second = (header[index] for index in found[:2])
            cause = f"both `{first}` and `{second}` could be the {field} column"
            raise Refusal(f"{cause}. Leave one out, as in --ignore-column '{second}'")
        if found:
            fields[field] = found[0]
    if missing := [field for field in required if field not in fields]:
        raise _no_column(missing, options)
    return fields


def _candidates(field: str, keys: list[str], options: ReadOptions) -> list[int]:
    given = {name_key(name): target for target, name in options.columns}
    named = frozenset(key for key, target in given.items() if target == field)
    for rank in [named] if named else [rank.difference(given) for rank in _RANKS[field]]:
        if found := [index for index, key in enumerate(keys) if key in rank]:
            return found
    return []


def _profile_name(column: str, options: ReadOptions, usual: bool = True) -> str | None:
    words = name_words(column)
    if name_key(column) in map(name_key, options.profile) or (usual and _is_profile(words)):
        return "_".join(words).removeprefix("profile_")
    return None


def _is_profile(words: list[str]) -> bool:
    if not words or words[0] == "profile":
        return len(words) > 1
    if not _NEVER_PROFILE.isdisjoint(words) or may_mark_notes(" ".join(words)):
        return False
    return words[0] in _PROFILE_STARTS or "".join(words) in _PROFILE_NAMES


def _no_column(missing: list[str], options: ReadOptions, line: int | None = None) -> Refusal:
    if name := dict(options.columns).get(missing[0]):
        return NoColumn(f"no column is named `{name}`", line)
    flags = " ".join(f"--column {field}=NAME" for field in missing)
    return NoColumn(f"found no {' or '.join(missing)} column. Give the name with {flags}", line)
