"""What a user can say about an export where its own names do not."""

import io
from dataclasses import dataclass

from replykit.errors import ReplykitError

FORMATS = ("csv", "json", "jsonl", "xlsx", "parquet")
DATE_ORDERS = ("day-first", "month-first")
VALUE_FIELDS = ("conversation", "role", "text", "time", "date", "order", "customer", "issue")
MARK_FIELDS = ("public", "private", "deleted", "bot", "kind")


@dataclass(frozen=True)
class ReadOptions:
    """Holds only strings and tuples, so that equal options have the same `repr` in every process."""

    format: str | None = None
    encoding: str = "utf-8"
    columns: tuple[tuple[str, str], ...] = ()  # (field, column)
    roles: tuple[tuple[str, str], ...] = ()  # (name in the file, role)
    profile: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    date_order: str | None = None
    sheet: str | None = None
    literal_quotes: bool = False

    def __post_init__(self) -> None:
        _check_choice("--format", self.format, FORMATS)
        _check_choice("--date-order", self.date_order, DATE_ORDERS)
        for field, _ in self.columns:
            _check_choice("--column", field, VALUE_FIELDS + MARK_FIELDS)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ReplykitError(f"--encoding: `{self.encoding}` is not a known text encoding.") from None


def _check_choice(flag: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise ReplykitError(f"{flag}: `{value}` is not one of {', '.join(choices)}.")
