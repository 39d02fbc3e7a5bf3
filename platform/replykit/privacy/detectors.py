"""Finding values in text, and telling from a profile field's name what it holds."""

import re

from replykit.text.words import CJK, LETTER

# `\b` sees no boundary between a Chinese character and a digit.
START = rf"(?<![^\W_{CJK}])"
END = rf"(?![^\W_{CJK}])"

_FIGURE = r"\d{1,12}(?:[.,]\d{1,3}){0,5}"
_CURRENCY = r"(?i:usd|eur|gbp|cny|rmb|dollars?|euros?|bucks)"
_UNIT = rf"(?:[$€£]|美?元(?![旦宵])|块(?:钱|(?![{CJK}]))|{_CURRENCY}{END})"
_DATE = r"\d{4}[-./]\d\d?[-./]\d\d?(?!\d)|\d\d?[-./]\d\d?[-./]\d{4}(?!\d)"
_CODE = r"(?=[A-Za-z-]{0,20}\d)[A-Za-z\d]{1,64}(?:-[A-Za-z\d]{1,64}){0,8}"
_ORDER_CUE = rf"(?:{START}(?i:order(?:[ _]?(?:id|number|num|no\.?))?(?: is)?)|订单(?:编?号)?[是为]?)[\s:：#]{{0,4}}"
# Three digits or more, and five characters unless a `#` comes first.
_ORDER_AHEAD = rf"(?=(?:[A-Za-z-]{{0,20}}\d){{3}})(?!{_DATE})(?:(?<=#)|(?=[A-Za-z\d-]{{5}}))"
_HOUSE = r"\d{1,5}[A-Za-z]?"
_STREETS = (
    r"(?: (?:[A-Z][a-z]{1,20}|\d{1,3}(?:st|nd|rd|th))){1,3} (?:(?i:st|rd|dr|ln|lane)|Drive|Court|Way|Place|Close)",
    r"(?: [A-Za-z\d]{2,20}){1,2} (?i:street|avenue|ave|road|boulevard|blvd)",
)
_TOWN = r"(?:\.?,?(?: [A-Za-z]{1,20}){1,3},? [A-Z]{2},? \d{5}(?:-\d{4})?)?"

_LABEL = rf"(?:{LETTER}|-){{1,63}}"
_PHONES = (
    r"\+\d(?:[ ().-]{0,2}\d){7,14}",
    r"1[3-9]\d{9}",
    r"(?:1[ .-])?(?:\(\d{2,4}\) ?|\d{3,5}[ .-])\d{3,4}[ .-]?\d{3,4}",
    r"0\d(?:[ .-]\d\d){4}",
)
# Two digits or more among six characters. `1030am` and `10000mAh` are words.
_MIXED_CODE = r"(?=(?:[A-Za-z]{0,20}\d){2})(?!\d{1,5}[A-Za-z]{1,3}" + END + r")[A-Za-z\d]{6,}"
# Seven digits or more, with hyphens: `123-45-6789`, `INV-2024-0042`.
_GROUPS = r"(?:[A-Z]{2,5}-)?(?=(?:-?\d){7})\d{1,20}(?:-\d{1,20}){1,8}"

# Each kind's cue and value, tried in this order.
_PATTERNS = {
    "email": (START, rf"{LETTER}(?:[.%+'-]|{LETTER}){{0,63}}@{_LABEL}(?:\.{_LABEL}){{1,8}}"),
    "iban": (START, r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?" + END),
    "order_id": (
        rf"{_ORDER_CUE}(?=[A-Za-z-]{{0,20}}(?:\d[A-Za-z-]{{0,20}}){{3}})(?!{_DATE})(?:(?<=#)|(?=\S{{5}}))",
        _CODE + END,
    ),
    "card": (START, r"(?:[2-6]\d{3}(?:[ -]?\d{4}){3}(?:[ -]?\d{3})?|3\d{3}[ -]?\d{6}[ -]?\d{5})" + END),
    "amount": (
        "",
        rf"(?:[$€£¥￥₹₩₽]|{START}{_CURRENCY}) ?{_FIGURE}|{START}{_FIGURE} ?{_UNIT}",
    ),
    "phone": (rf"{START}(?!{_DATE})", rf"(?:{'|'.join(_PHONES)}){END}(?!-\d)"),
    "address": (START, f"{_HOUSE}(?:{'|'.join(_STREETS)}){END}{_TOWN}"),
    "number": (rf"{START}(?!{_DATE})", rf"(?:{_GROUPS}|\d{{5,}}|{_MIXED_CODE}){END}"),
}
_VALUE = re.compile("|".join(f"{cue}(?P<{kind}>{value})" for kind, (cue, value) in _PATTERNS.items()))
_DIGIT_OR_AT = re.compile(r"[\d@]")


def find_values(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each value."""
    if not _DIGIT_OR_AT.search(text):
        return []
    return [(*match.span(kind), kind) for match in _VALUE.finditer(text) if (kind := match.lastgroup)]


_OWNER = (
    "(?:customer|client|user|guest|contact|member|account|billing|shipping|delivery|requester|recipient|buyer|visitor"
    "|客户|用户|收[货件]人?)?"
)
_FIELDS = {
    "first_name": "firstname|givenname|forename",
    "last_name": "lastname|familyname|surname",
    "name": "name|fullname|displayname|nickname|姓名|名字|昵称|收[货件]人",
    "order_id": "order(?:id|no|number|ref)|订单编?号",
    "email": "email(?:address)?|邮箱",
    "phone": "(?:phone|mobile|telephone|tel)(?:no|number)?|(?:电话|手机)(?:号码?)?",
    "address": r"(?:street)?address(?:line)?\d?|street|地址",
    "number": "ssn|password|pin|cvv|dob|dateofbirth|birthday|username|login|身份证号?",
}
_FIELD = re.compile(_OWNER + "(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _FIELDS.items()) + ")")


def field_kind(key: str) -> str | None:
    """`customer_name` holds a person's name; `product_name` does not."""
    *owners, leaf = (re.sub(r"[\W_]", "", part) for part in key.lower().split("."))
    match = _FIELD.fullmatch("".join([*owners[-1:], leaf])) or (leaf != "name" and _FIELD.fullmatch(leaf))
    return match.lastgroup if match else None
