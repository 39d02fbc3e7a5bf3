"""Placeholders stand where values stood.

`{amount#2}` is the second distinct amount of its own chat, and means nothing in any other.
`{amount}` is a blank, for the agent to fill.
"""

import re
from collections.abc import Collection, Mapping

KINDS = (
    "email",
    "iban",
    "card",
    "phone",
    "amount",
    "order_id",
    "number",
    "address",
    "name",
    "first_name",
    "last_name",
)
NUMBERED = re.compile(rf"\{{({'|'.join(KINDS)})#\d+\}}")
PLACEHOLDER = re.compile(rf"\{{(?:{'|'.join(KINDS)})(?:#\d+)?\}}")
BLANKS = tuple(f"{{{kind}}}" for kind in KINDS)


def numbered(kind: str, number: int) -> str:
    return f"{{{kind}#{number}}}"


def placeholders_in(text: str) -> list[str]:
    return [match[0] for match in NUMBERED.finditer(text)] if "#" in text else []


def blank(text: str, keep: Collection[str] = ()) -> str:
    """Turn the numbered placeholders that are not in `keep` into blanks."""
    if "#" not in text:
        return text
    return NUMBERED.sub(lambda match: match[0] if match[0] in keep else f"{{{match[1]}}}", text)


def rebind(text: str, own: Collection[str]) -> str:
    """Point another chat's placeholders at this chat's `own`, where only one of them can be meant."""

    def replace(match: re.Match[str]) -> str:
        candidates = [placeholder for placeholder in own if placeholder.startswith(f"{{{match[1]}#")]
        return candidates[0] if len(candidates) == 1 else f"{{{match[1]}}}"

    return NUMBERED.sub(replace, text) if "#" in text else text


def fill(text: str, values: Mapping[str, str]) -> str:
    return NUMBERED.sub(lambda match: values.get(match[0], f"{{{match[1]}}}"), text)
