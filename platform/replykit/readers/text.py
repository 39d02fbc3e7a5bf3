"""A message's body as the plain text that its reader saw."""

import re
import threading
import unicodedata
from functools import cache
from html import unescape
from typing import Any

_BLOCKS = frozenset(
    {"p", "div", "br", "hr", "li", "ul", "ol", "tr", "table", "blockquote", "pre", "dt", "dd", "section"}
    | {f"h{level}" for level in range(1, 7)}
)
_GAPS = dict.fromkeys(_BLOCKS, "\n") | {"td": " ", "th": " "}
_UNSEEN = frozenset({"head", "title", "script", "style", "template"})
_INLINE = frozenset({"a", "b", "i", "u", "s", "em", "strong", "span", "font", "code", "td", "body", "html"})
# Only tags that people do not type by chance: `a <b and c> d` and `<jo@example.com>` are text.
_MARKUP = re.compile(
    rf"</(?:{'|'.join(sorted(_BLOCKS | _UNSEEN | _INLINE))})>|<[bh]r ?/?>|<img\s[^<>]*src=|^\s*<(?:p|div)>",
    re.IGNORECASE,
)
_ONE_PARAGRAPH = re.compile(r"<p>([^<]*)</p>")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_UNPRINTED = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_BREAK = re.compile(r"\r\n?|[\v\f]")


def plain_text(body: str, is_html: bool = False) -> str:
    if not body.isprintable():
        body = _BREAK.sub("\n", _UNPRINTED.sub("", body))
    if "<" in body and (is_html or _MARKUP.search(body)):
        body = _render(body)
    elif "&" in body:
        body = _ENTITY.sub(lambda entity: unescape(entity[0]), body)
    return unicodedata.normalize("NFC", body).replace("\xa0", " ").strip()


def _render(html: str) -> str:
    # Most bodies are one bare paragraph, which needs no parser.
    if paragraph := _ONE_PARAGRAPH.fullmatch(html):
        return " ".join(unescape(paragraph[1]).split())
    parser = _parser(threading.get_ident())
    parser.feed(f"<body>{html}")
    return str(parser.close())


@cache
def _parser(thread: int) -> Any:
    """A parser costs four times as much to make as to use, and serves one thread."""
    from lxml import etree

    target: Any = _Page()
    return etree.HTMLParser(target=target, huge_tree=True)


class _Page:
    """Takes lxml's events, so that no tree is built however deep the tags are nested."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._unseen = 0

    def start(self, tag: str, attributes: object) -> None:
        if tag in _GAPS:
            self._parts.append(_GAPS[tag])
        elif tag in _UNSEEN:
            self._unseen += 1

    def end(self, tag: str) -> None:
        if tag in _GAPS:
            self._parts.append(_GAPS[tag])
        elif tag in _UNSEEN:
            self._unseen -= 1

    def data(self, text: str) -> None:
        if not self._unseen:
            self._parts.append(text.replace("\n", " "))

    def close(self) -> str:
        lines = "".join(self._parts).split("\n")
        self._parts, self._unseen = [], 0
        return "\n".join(filter(None, [" ".join(line.split()) for line in lines if line]))
