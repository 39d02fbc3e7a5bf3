from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replykit.readers.text import plain_text


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>It&#39;s <b>on</b>\n its way</p><p>Bye<br>Sam</p>", "It's on its way\nBye\nSam"),
        ("<style>p {}</style><div>Hi<!-- x --><script>go()</script></div>", "Hi"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("<html><head><meta charset='latin1'><title>t</title></head><body>déjà</body></html>", "déjà"),
        ("<div>" * 5000 + "deep</div>", "deep"),
        ("Tom &amp; Jo\xa0e\u0301\x00 \x1b[1mok\x1b[0m", "Tom & Jo é ok"),
    ],
    ids=range(6),
)
def test_markup_becomes_text(body, text):
    assert plain_text(body) == text


@pytest.mark.parametrize("body", ["a <b and c> d", "Jo <jo@example.com>", "I <3 it", "/p?a=1&copy=2", "a\nb"])
def test_plain_text_is_left_alone(body):
    assert plain_text(body) == body


def test_an_unclosed_tag_does_not_hide_the_next_message():
    assert plain_text("<p>one</p><script>go(") == "one"
    assert plain_text("<div>two</div>") == "two"


@settings(max_examples=100, derandomize=True, database=None)
@given(st.text("ab <>&;#'\"é中\n"), st.sampled_from(["p", "div"]))
def test_escaped_text_comes_back(text, tag):
    assert plain_text(f"<{tag}>{escape(text)}</{tag}>") == " ".join(text.split())
