"""Words as the figures count them: case-folded, without punctuation, a Chinese character each."""

import re
import unicodedata

CJK = "\u3040-\u30ff\u3400-\u9fff"
# A letter or digit of a spaced script. `\w` leaves out accents and the vowel signs of Indic scripts and Thai.
LETTER = rf"(?:[^\W{CJK}]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0e4e])"
_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
_CJK = re.compile(f"[{CJK}]")


def words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(folded.replace("'", "").replace("’", ""))


def is_cjk(token: str) -> bool:
    return _CJK.match(token) is not None
