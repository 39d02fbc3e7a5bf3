"""Messages gathered by chat, in bounded memory, however the file mixes them."""

import marshal
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from replykit.readers.limits import MAX_CHARACTERS, MAX_MESSAGES, check_length, check_messages
from replykit.readers.message import Message
from replykit.readers.refusal import Refusal

_BATCH_BYTES = 1 << 20


class Spool:
    """SQLite sorts in a temporary file that has no name, so nothing outlives the process."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE runs (record, chat, messages, size)")
        self._key = (-1, "")
        self._run: list[tuple[Any, ...]] = []  # neighbours in the file that belong to one chat
        self._run_length = 0
        self._batch: list[tuple[int, str, bytes, int]] = []
        self._batch_bytes = 0

    def add(self, message: Message) -> None:
        if (message.record, message.chat) != self._key:
            self._end_run()
            self._key = (message.record, message.chat)
            if not message.chat:
                raise Refusal("the message has no conversation id", message.line)
        self._run.append(tuple(message._replace(text="") if message.dropped else message))
        self._run_length += len(message.text)
        if len(self._run) > MAX_MESSAGES or self._run_length > MAX_CHARACTERS:
            _refuse(len(self._run), self._run_length, message.line)

    def chats(self) -> Iterator[list[Message]]:
        """Each chat's messages in the file's order. Short ids come first, so that 9 is before 10."""
        self._end_run()
        self._write()
        query = "SELECT record, chat, messages, size FROM runs ORDER BY record, length(chat), chat, rowid"
        for _, runs in groupby(self._database.execute(query), itemgetter(0, 1)):
            rows = []
            length = 0
            for _, _, packed, size in runs:
                rows += marshal.loads(packed)
                length += size
                if len(rows) > MAX_MESSAGES or length > MAX_CHARACTERS:
                    _refuse(len(rows), length, Message._make(rows[-1]).line)
            yield list(map(Message._make, rows))

    def close(self) -> None:
        self._database.close()

    def _end_run(self) -> None:
        if self._run:
            packed = marshal.dumps(self._run)
            self._batch.append((*self._key, packed, self._run_length))
            self._batch_bytes += len(packed)
            self._run, self._run_length = [], 0
        if self._batch_bytes > _BATCH_BYTES:
            self._write()

    def _write(self) -> None:
        self._database.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", self._batch)
        self._batch, self._batch_bytes = [], 0


def _refuse(count: int, length: int, line: int) -> None:
    check_messages(count, line)
    check_length(length, "chat", line)
