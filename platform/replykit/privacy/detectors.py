"""Finding values in text, and telling from a profile field's name what it holds."""

import re

from replykit.text.words import CJK

# `\b` sees no boundary between a Chinese character and a digit.
START = rf"(?<![^\W_{CJK}])"
END = rf"(?![^\W_{CJK}])"

_FIGURE = r"\d{1,12}(?:[.,]\d{1,3}){0,5}"
_CURRENCY = r"(?i:usd|eur|gbp|cny|rmb|dollars?|euros?|bucks)"
_CODE = r"(?=[A-Za-z-]{0,20}\d)[A-Za-z\d]{1,64}(?:-[A-Za-z\d]{1,64}){0,8}"
_ORDER_CUE = r"(?:(?i:order(?:[ _]?(?:id|number|num|no\.?))?(?: is)?)|订单(?:编?号)?[是为]?)[\s:：#]{0,4}"
_STREET = r"(?i:street|st|avenue|ave|road|rd|drive|dr|lane|ln|boulevard|blvd)"
_TOWN = r"(?:\.?,?(?: [A-Za-z]{1,20}){1,3},? [A-Z]{2},? \d{5}(?:-\d{4})?)?"
_DATE = r"\d{4}[-./]\d\d?[-./]\d\d?(?!\d)|\d\d?[-./]\d\d?[-./]\d{4}(?!\d)"

_LETTER = rf"[^\W{CJK}]"
_LABEL = rf"(?:{_LETTER}|-){{1,63}}"
_PHONES = (
    r"\+\d(?:[ ().-]{0,2}\d){7,14}",
    r"1[3-9]\d{9}",
    r"(?:1[ .-])?(?:\(\d{2,4}\) ?|\d{3,5}[ .-])\d{3,4}[ .-]?\d{3,4}",
    r"0\d(?:[ .-]\d\d){4}",
)
# Two digits or more among six characters. `1030am` and `128gb` are words.
_MIXED_CODE = r"(?=(?:[A-Za-z]{0,20}\d){2})(?!\d{1,4}[A-Za-z]{1,5}" + END + r")[A-Za-z\d]{6,}"

# Each kind's cue and value, tried in this order.
_PATTERNS = {
    "email": (START, rf"{_LETTER}(?:[.%+-]|{_LETTER}){{0,63}}@{_LABEL}(?:\.{_LABEL}){{1,8}}"),
    "iban": (START, r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?" + END),
    "order_id": (rf"{_ORDER_CUE}(?=[A-Za-z\d-]{{5}})(?!{_DATE})", _CODE + END),
    "card": (START, r"(?:[2-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{5})" + END),
    "amount": (
        "",
        rf"(?:[$€£¥￥]|{START}{_CURRENCY}) ?{_FIGURE}|{START}{_FIGURE} ?(?:[$€£元块]|美元|{_CURRENCY}{END})",
    ),
    "phone": (rf"{START}(?!{_DATE})", f"(?:{'|'.join(_PHONES)}){END}"),
    "address": (START, r"\d{1,5}(?: [A-Z][a-z]{1,20}){1,3} " + _STREET + END + _TOWN),
    "number": (START, r"(?:\d{5,}(?:-\d{1,20}){0,8}|" + _MIXED_CODE + ")" + END),
}
_VALUE = re.compile("|".join(f"{cue}(?P<{kind}>{value})" for kind, (cue, value) in _PATTERNS.items()))
_DIGIT_OR_AT = re.compile(r"[\d@]")


def find_values(text: str) -> list[tuple[int, int, str]]:
    """The start, end and kind of each value."""
    if not _DIGIT_OR_AT.search(text):
        return []
    return [(*match.span(kind), kind) for match in _VALUE.finditer(text) if (kind := match.lastgroup)]


_OWNER = r"(?:customer|client|user|guest|contact|member|account|billing|shipping|delivery|客户|用户|收货人?)?"
_FIELDS = {
    "first_name": "firstname|givenname|forename",
    "last_name": "lastname|familyname|surname",
    "name": "name|fullname|displayname|nickname|姓名|名字|昵称",
    "order_id": "order(?:id|no|number|ref)|订单编?号",
    "email": "email(?:address)?|邮箱",
    "phone": "(?:phone|mobile|telephone|tel)(?:no|number)?|(?:电话|手机)(?:号码?)?",
    "address": "(?:street)?address|street|地址",
}
_FIELD = re.compile(_OWNER + "(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _FIELDS.items()) + ")")


def field_kind(key: str) -> str | None:
    """`customer_name` holds a person's name; `product_name` does not."""
    match = _FIELD.fullmatch(re.sub(r"[\W_]", "", key.lower()))
    return match.lastgroup if match else None
