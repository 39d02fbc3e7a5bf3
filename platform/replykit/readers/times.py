"""Times as exports and spreadsheets write them."""

import re
from datetime import UTC, date, datetime, time, tzinfo
from functools import lru_cache

from dateutil import parser, tz

from replykit.readers.refusal import Refusal

_EPOCH = re.compile(r"(\d{9,10})(\d{3}|\d{6}|\d{9})?(\.\d+)?")
_YEAR_LAST = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?:[ ,T]+(.+))?")
_YEAR_FIRST = re.compile(r"(\d{4})[./年-](\d\d?)[./月-](\d\d?)日?(?:[ ,T]+(.+))?")
# dateutil reads `GMT+1` as POSIX does, an hour behind; exports mean an hour ahead.
_ZONE_PREFIX = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class Calendar:
    """Reads one file's times. Every time is shown to `notice` before any is read."""

    def __init__(self, order: str | None) -> None:
        self._given = order
        self._proven: dict[str, int] = {}  # an order, and the first line that fits only that order

    def notice(self, text: str, line: int) -> None:
        if text[4:5] != "-" and (match := _YEAR_LAST.fullmatch(text)):
            if int(match[1]) > 12 >= int(match[2]):
                self._proven.setdefault("day-first", line)
            elif int(match[2]) > 12 >= int(match[1]):
                self._proven.setdefault("month-first", line)

    def read(self, text: str, line: int) -> datetime:
        """The instant in UTC, which a time with no zone is taken to be in."""
        try:
            moment = self._parse(text, line)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except ValueError, OverflowError:
            cause = "the time is not a date and time that can be read. Write it as 2026-03-02T09:00:00Z"
            raise Refusal(f"{cause}, or leave its column out with --ignore-column", line) from None

    def _parse(self, text: str, line: int) -> datetime:
        if text[4:5] == "-":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if match := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(f"{match[1]}.{match[2] or (match[3] or '.0')[1:]}"), UTC)
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, match.group(1, 2, 3))
        elif match := _YEAR_LAST.fullmatch(text):
            month, day, year = map(int, match.group(1, 2, 3))
            year += 2000 * (year < 100)
            if day != month and self._order(line) == "day-first":
                month, day = day, month
        else:
            return _in_words(text)
        return datetime.combine(date(year, month, day), _clock(match[4] or "00:00"))

    def _order(self, line: int) -> str:
        if self._given:
            return self._given
        if len(self._proven) == 1:
            return next(iter(self._proven))
        if self._proven:
            (first, earlier), (second, later) = self._proven.items()
            raise Refusal(f"this date is {second}, but the one on line {earlier} is {first}", later)
        cause = "no date shows whether the day or the month comes first"
        raise Refusal(f"{cause}. Add --date-order day-first or --date-order month-first", line)


def _clock(text: str) -> time:
    if ":" not in text:
        raise ValueError
    try:
        return time.fromisoformat(text)
    except ValueError:
        return _spoken_clock(text)


@lru_cache(maxsize=100_000)
def _spoken_clock(text: str) -> time:
    return _lenient(text, _DEFAULTS[0]).timetz()


def _in_words(text: str) -> datetime:
    """A date with its month's name. Parsing on two defaults shows a missing day or year."""
    first, second = (_lenient(text, default) for default in _DEFAULTS)
    if first != second or not re.search(r"[A-Za-z]{3}", text):
        raise ValueError
    return first


def _lenient(text: str, default: datetime) -> datetime:
    if len(text) > 80:
        raise ValueError
    return parser.parse(_ZONE_PREFIX.sub("", text), default=default, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return tz.tzoffset(None, offset)
    if name:  # CST and IST each name several zones
        raise ValueError
    return None
