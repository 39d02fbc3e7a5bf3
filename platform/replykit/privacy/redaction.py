"""Replacing values by placeholders, the same way for a past conversation and for a query."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from replykit.conversations.schema import Conversation, Query, Turn
from replykit.privacy.chat import Chat, Context, Utterance
from replykit.privacy.detectors import field_kind
from replykit.privacy.names import ADDRESSED
from replykit.privacy.placeholders import blank, numbered
from replykit.privacy.public_values import Sighting, identity, key_of, learn_public_values, value_of
from replykit.privacy.scanning import Scan, Value, clean, scan
from replykit.privacy.settings import PrivacySettings
from replykit.text.words import words

Public = frozenset[str]  # the team's own values: `Lexicon.values`

_NOT_VALUES = {"", "none", "null", "na", "unknown", "guest", "visitor", "customer", "true", "false", "yes", "no"}
_TITLES = {"mr", "mrs", "ms", "miss", "dr", "prof", "the"}
_NAME = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_BUSINESS = re.compile(r"(?i)\b(?:hotel|inn|club|apartments|restaurant|cafe|company|inc|ltd|llc|gmbh)\.?$")
_DIGEST = re.compile("digest:([0-9a-f]{24})")  # exported feedback has no other ids
_MAX_NAMES = 4
_MAX_KNOWN = 64
_STAFF = {"agent", "assistant", "bot", "system"}


def redact_conversation(conversation: Conversation, settings: PrivacySettings, public: Public = frozenset()) -> Chat:
    return _redacted(conversation, settings, public)[0]


def redact_all(conversations: Sequence[Conversation], role: str, settings: PrivacySettings) -> list[Chat]:
    """Training chats, with the values that they show to be the team's own left in."""
    surveyed = [survey(conversation, role, settings) for conversation in conversations]
    public = learn_public_values((one for _, sightings in surveyed for one in sightings), settings)
    if not public:
        return [chat for chat, _ in surveyed]
    return [redact_conversation(conversation, settings, public) for conversation in conversations]


def survey(conversation: Conversation, role: str, settings: PrivacySettings) -> tuple[Chat, list[Sighting]]:
    """The chat with every value replaced, and what it shows of which values are the team's own."""
    chat, redactor = _redacted(conversation, settings, frozenset())
    # Chats with no customer's id may all be one customer's, unless their surnames differ.
    told = chat.customer if conversation.customer_id else identity(redactor.values.get("{last_name#1}", ""))
    sightings = []
    for speaker, value, new in redactor.uses:
        if speaker == role and (setting := value.setting):
            witness = told or (chat.fingerprint if setting.claimed else "")
            counts = new and not setting.personal
            sightings.append(Sighting(value.kind, value.text, setting.wording, setting.claimed, witness * counts))
    return chat, sightings


def redact_query(
    query: Query, settings: PrivacySettings, public: Public = frozenset()
) -> tuple[Context, dict[str, str]]:
    """The query's context, and the value behind each of its placeholders."""
    profile = query.current_profile()
    redactor = _Redactor([profile, *(turn.profile for turn in query.turns if turn.profile)], settings, public)
    fields = redactor.profile(profile)
    return Context(tuple(redactor.turns(query.turns)), fields), redactor.values


def chat_id(query: Query) -> str | None:
    """The id that this query's chat has in a memory, if it is in one."""
    return None if query.conversation_id is None else _digest(query.conversation_id)


def customer_digest(customer_id: str) -> str:
    """What is stored in place of a customer's id, as in `Chat.customer`."""
    return _digest(customer_id)


def _redacted(conversation: Conversation, settings: PrivacySettings, public: Public) -> tuple[Chat, _Redactor]:
    known = list(conversation.profiles())
    # A name that only a later profile gives is still a name in the first turn.
    redactor = _Redactor(known, settings, public)
    turns: list[Utterance] = []
    profiles: dict[int, dict[str, str]] = {}
    current: dict[str, str] = {}
    times: list[datetime | None] = []
    for turn, profile in zip(conversation.turns, known, strict=True):
        if profile != current:
            current = profile
            profiles[len(turns)] = redactor.profile(profile)
        turns += redactor.turns([turn])
        times += [turn.time] * (len(turns) - len(times))
    if redactor.kept:  # a chat is the same chat whichever values are public
        fingerprint = redact_conversation(conversation, settings).fingerprint
    else:
        fingerprint = _digest("\n".join(" ".join([role, *words(blank(text))]) for role, text in turns))
    chat = Chat(
        id=_digest(conversation.id),
        customer=customer_digest(conversation.customer_id) if conversation.customer_id else fingerprint,
        fingerprint=fingerprint,
        turns=tuple(turns),
        profiles=profiles,
        issue=clean(conversation.issue or "") or None,
        waits=_waits(times),
        public=tuple(sorted(redactor.kept)),
    )
    return chat, redactor


def _waits(times: list[datetime | None]) -> tuple[int, ...]:
    pairs = pairwise([None, *times]) if any(times) else ()
    return tuple(max(int((later - earlier).total_seconds()), 0) if earlier and later else 0 for earlier, later in pairs)


def _digest(text: str) -> str:
    if made := _DIGEST.fullmatch(text):
        return made[1]
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


def _field_values(key: str, value: str) -> list[Value]:
    """The values that a profile field holds by virtue of its name."""
    kind = field_kind(key)
    if kind is None or "".join(words(value := clean(value))) in _NOT_VALUES:
        return []
    surname, comma, given = value.partition(",")
    parts = (f"{given} {surname}" if comma else value).replace(".", " ").split()
    names = [part for part in parts if part.lower() not in _TITLES]
    found = [(value, kind)]
    person = kind == "name" and not _BUSINESS.search(value) and all(map(_NAME.fullmatch, names))
    if person and len(parts) > 1 and 0 < len(names) <= _MAX_NAMES:
        found += [*zip(names[:-1][:1], ["first_name"], strict=False), (names[-1], "last_name")]
    return [Value(text, kind, identity(text)) for text, kind in found]


@lru_cache(maxsize=16)
def _by_identity(public: Public) -> frozenset[tuple[str, str]]:
    return frozenset((key.partition("\t")[0], identity(value_of(key))) for key in public)


class _Redactor:
    """Numbers the values of one chat, so that every mention of a value gets the same placeholder.

    A name that a turn gives counts from that turn on, so a chat begins as it did when it was a query.
    """

    def __init__(self, profiles: Iterable[Mapping[str, str]], settings: PrivacySettings, public: Public) -> None:
        self.values: dict[str, str] = {}
        self.kept: set[str] = set()
        self.uses: list[tuple[str, Value, bool]] = []  # by whom, and whether the chat had not held it before
        self._settings = settings
        self._public = _by_identity(public)
        self._placeholders: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._allowed = set(map(identity, settings.allow))
        fields = dict.fromkeys(item for profile in profiles for item in profile.items())
        self._fields = {field: _field_values(*field) for field in fields}
        declared = [value for values in self._fields.values() for value in values]
        self._declared = {value.identity: value for value in reversed(declared)}
        self._known = frozenset(value.text for value in declared)
        self._room = len(self._known) + _MAX_KNOWN
        self._asked = self._answered = False

    def profile(self, profile: Mapping[str, str]) -> dict[str, str]:
        return {clean(key): self._field(key, value) for key, value in sorted(profile.items())}

    def turns(self, turns: Iterable[Turn]) -> list[Utterance]:
        return [Utterance(turn.role, text) for turn in turns if (text := self._turn(turn.role, turn.text))]

    def _field(self, key: str, value: str) -> str:
        """A full name is followed by its parts, so that a reply can copy the first name alone."""
        if not self._settings.redact:
            return clean(value)
        if declared := self._fields[key, value]:
            return " ".join(one.text if one.identity in self._allowed else self._placeholder(one) for one in declared)
        return self._written("", scan(value, True, False, self._known, self._settings.allow))

    def _turn(self, role: str, text: str) -> str:
        if not self._settings.redact:
            return clean(text)
        by_staff = role in _STAFF
        found = scan(text, by_staff, self._asked and not by_staff, self._known, self._settings.allow)
        if found.names and len(self._known) < self._room:
            self._known |= found.names
        # The question stands until it is answered, or the agent moves on.
        if found.asks_for_name:
            self._asked, self._answered = True, False
        elif self._asked:
            self._asked = not (self._answered if by_staff and role != "system" else found.names)
            self._answered |= not by_staff
        return self._written(role, found)

    def _written(self, role: str, found: Scan) -> str:
        text = found.between[0]
        for value, after in zip(found.values, found.between[1:], strict=True):
            if self._is_public(value):
                text += value.text + after
            else:
                self.uses.append((role, value, not (value.identity in self._placeholders or self._is_declared(value))))
                text += self._placeholder(value) + after
        return text

    def _is_declared(self, value: Value) -> bool:
        return value.identity in self._declared

    def _is_public(self, value: Value) -> bool:
        if not self._public or not value.setting or self._is_declared(value):
            return False
        key = key_of(value.kind, value.text, value.setting.wording)
        wording = key.partition("\t")[0]
        if (wording, value.identity) not in self._public or (wording and value.setting.personal):
            return False
        self.kept.add(key)
        return True

    def _placeholder(self, value: Value) -> str:
        if value.identity not in self._placeholders:
            text, kind, *_ = self._declared.get(value.identity, value)
            if kind == ADDRESSED:
                kind = "name" if self._counts["first_name"] else "first_name"
            if kind in ("first_name", "last_name") and (text.islower() or text.isupper()):
                text = text.title()  # "Thanks, Wanda", however she typed it
            self._counts[kind] += 1
            self._placeholders[value.identity] = numbered(kind, self._counts[kind])
            self.values[self._placeholders[value.identity]] = text
        return self._placeholders[value.identity]
