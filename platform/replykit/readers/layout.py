"""Rows of cells, read as messages."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

from replykit.readers.columns import REQUIRED, match_columns
from replykit.readers.marks import drop_reason
from replykit.readers.message import Message
from replykit.readers.names import name_key
from replykit.readers.options import ReadOptions
from replykit.readers.refusal import Refusal
from replykit.readers.report import Report
from replykit.readers.roles import CUSTOMER, Roles

_FIELDS = ("conversation", "text", "date", "time", "id", "order", "customer", "sender", "issue")


class Layout:
    """The meaning of one header."""

    def __init__(self, header: Sequence[str], required: Sequence[str], reading: Reading) -> None:
        header = [" ".join(name.split()) for name in header]
        columns = match_columns(header, reading.options, required)
        self._roles = reading.roles
        # Position -1 is the empty cell that `message` adds to each row, for the fields with no column.
        self._values = itemgetter(*(columns.fields.get(field, -1) for field in _FIELDS))
        self._marks = [(field, header[index]) for field, index in columns.marks]
        self._signs = itemgetter(columns.fields["role"], *(index for _, index in columns.marks), -1)
        self._essentials = itemgetter(*(columns.fields[field] for field in required))
        self._profile = list(columns.profile.items())
        self._html = "html" in name_key(header[columns.fields["text"]])
        self._verdict = lru_cache(maxsize=4096)(self._judge)
        if "conversation" in columns.fields:
            reading.ids_may_be_messages |= name_key(header[columns.fields["conversation"]]) == "id"
        reading.note_columns(header)
        reading.report.profile_columns.update(columns.profile)
        reading.report.unread_columns.update(header[index] for index in columns.unread)

    def is_blank(self, row: list[str]) -> bool:
        """A formula that was filled down past the data leaves rows with no chat, role or text."""
        return not any(self._essentials(row))

    def message(self, row: list[str], line: int) -> Message:
        cells = [*map(str.strip, row), ""]
        chat, text, date, time, id, order, customer, sender, issue = self._values(cells)
        try:
            role, dropped = self._verdict(self._signs(cells))
        except Refusal as refusal:
            raise Refusal(str(refusal), line) from None
        if date and len(time) <= len("12:00:00.000000") and (not time or ":" in time[:3]):
            time = f"{date.removesuffix(' 00:00:00')} {time}".rstrip()
        profile = {name: cells[index] for name, index in self._profile if cells[index]}
        return Message(line, chat, role, text, dropped, time, id, order, customer, sender, issue, profile, self._html)

    def _judge(self, signs: tuple[str, ...]) -> tuple[str, str]:
        name, *values, _ = signs
        marks = [(field, column, value) for (field, column), value in zip(self._marks, values, strict=True)]
        try:
            role, dropped = self._roles.read(name)
        except Refusal:
            # Events and notes often have no author, and need none.
            if reason := drop_reason(marks, from_customer=True):
                return "", reason
            raise
        return role, dropped or drop_reason(marks, role == CUSTOMER)


class Reading:
    """What is learned about one file's columns and roles while it is read."""

    def __init__(self, options: ReadOptions, report: Report, stem: str) -> None:
        self.options = options
        self.report = report
        self.stem = stem
        self.roles = Roles(options.roles)
        self._columns: set[str] = set()
        self.ids_may_be_messages = False
        self.layout = lru_cache(maxsize=256)(self._layout)

    def _layout(self, header: tuple[str, ...], required: tuple[str, ...]) -> Layout:
        return Layout(header, required, self)

    def note_columns(self, names: Iterable[str]) -> None:
        if self.options.columns or self.options.profile:
            self._columns.update(map(name_key, names))

    def table(self, rows: Iterable[tuple[int, list[str]]]) -> Iterator[Message]:
        """The messages in numbered rows, the first of which is the header."""
        rows = iter(rows)
        line, header = next(rows)
        while not header[-1].strip():
            header = header[:-1]
        try:
            layout = self.layout(tuple(header), REQUIRED)
        except Refusal as refusal:
            raise Refusal(str(refusal), line) from None
        width = len(header)
        for line, row in rows:
            if not "".join(row).strip() or (len(row) >= width and layout.is_blank(row)):
                continue
            if len(row) < width:
                raise Refusal(f"the row has {len(row)} of {width} cells. Is the file cut short?", line)
            if len(row) > width and "".join(row[width:]).strip():
                cause = f"the row has {len(row)} cells, but the header has {width}"
                raise Refusal(f"{cause}. Put quotes round text that holds the separator", line)
            # Exports that were joined end to end repeat the header.
            if row[1] != header[1] or row[1:width] != header[1:]:
                yield layout.message(row, line)

    def check(self) -> None:
        """Refuse what only the whole file shows. A misspelt `--column private=` must not pass."""
        self.roles.check()
        for name in [*(name for _, name in self.options.columns), *self.options.profile]:
            if self._columns and name_key(name) not in self._columns:
                raise Refusal(f"no column is named `{name}`")
