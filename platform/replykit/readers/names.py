"""Names of columns, roles and flags, freed from the way they were typed."""

import re
import unicodedata

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")


def name_words(name: str) -> list[str]:
    """`Sent At`, `sentAt` and `SENT_AT` all give `sent`, `at`."""
    return _WORD.findall(_CAMEL.sub(" ", unicodedata.normalize("NFKC", name)).casefold())


def name_key(name: str) -> str:
    return "".join(name_words(name)) or name.strip()


def name_keys(names: str) -> frozenset[str]:
    """The keys of names that are written with spaces between them."""
    return frozenset(map(name_key, names.split()))
