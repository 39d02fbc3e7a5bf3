"""Writing to the feedback database, and deleting from it."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import URL, Connection, Engine, delete, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite

from replykit.errors import ReplykitError
from replykit.privacy.erased import Erased
from replykit.training.batching import chunks
from replykit.workspace import Workspace
from replykit_serve.feedback import tables
from replykit_serve.feedback.database import connect, default_url, explained, find_url
from replykit_serve.feedback.rows import Feedback, Row, age, answered, feedback_row, fingerprint, row_id
from replykit_serve.feedback.rules import rules_of
from replykit_serve.feedback.tables import answers, forgotten

_ON_ITS_WAY_SECONDS = 10  # a busy replica may take this long to record an answer
_COMPLETIONS_KEPT = 4  # for each chat
_AT_ONCE = 500


class NoSuchAnswer(ReplykitError):
    pass


class OtherFeedback(ReplykitError):
    pass


class Receipt(BaseModel):
    """The feedback is stored. A repeat gets the same receipt."""

    id: str
    picked: int | None
    distance: int | None = Field(description="Word edits from the picked suggestion to what was sent.")
    words_sent: int
    words_saved: int


class FeedbackStore:
    """It connects when it is first used, so that a service can start while its database is down."""

    def __init__(self, workspace: Workspace, url: URL | None = None) -> None:
        self.url = url or find_url(workspace)
        self.workspace = workspace
        self._engine: Engine | None = None
        self._opening = threading.Lock()

    def open(self) -> Engine:
        with self._opening:
            self._engine = self._engine or connect(self.workspace, self.url)
            return self._engine

    def close(self) -> None:
        if self._engine:
            self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Committed when the block ends. Any failure of the database is a `DatabaseDown`."""
        with explained(self.url), self.open().begin() as connection:
            yield connection

    def record(self, rows: Sequence[Row]) -> None:
        """Keep served answers, from `answer_row`."""
        gone = Erased.read(self.workspace).customers  # some were erased before there was a database
        rows = [row for row in rows if row["customer"] not in gone]
        with self.transaction() as connection:
            self._take_turns(connection, "ROW EXCLUSIVE")
            owners = {row["id"]: {row_id(row[by]) for by in ("conversation", "customer") if row[by]} for row in rows}
            asked = forgotten.c.digest.in_(set().union(*owners.values()))
            erased = set(connection.scalars(select(forgotten.c.digest).where(asked)))
            kept = [row for row in rows if erased.isdisjoint(owners[row["id"]])]
            # With `returning`, many rows take one statement. After each, this thread must win the GIL back.
            if kept:
                connection.execute(insert(answers).returning(answers.c.id), kept)
            for conversation in {row["conversation"] for row in kept if row["completion"]}:
                waiting = answers.c.conversation == conversation, answers.c.completion, answers.c.sent.is_(None)
                older = select(answers.c.id).where(*waiting).order_by(answers.c.time.desc()).offset(_COMPLETIONS_KEPT)
                connection.execute(delete(answers).where(answers.c.id.in_(older), answers.c.sent.is_(None)))

    def give(self, feedback: Feedback) -> Receipt:
        """On return the feedback is committed."""
        while (row := self._give(feedback)) is None:
            if abs(age(feedback.id)) > _ON_ITS_WAY_SECONDS:
                raise NoSuchAnswer("no such answer was served, or it has expired.")
            time.sleep(0.02)
        if row["fingerprint"] != fingerprint(feedback):
            raise OtherFeedback("this answer already has other feedback.")
        return Receipt.model_validate(row | {"id": feedback.id})

    def _give(self, feedback: Feedback) -> Row | None:
        """The feedback's row: this one, or the one that came first."""
        key = row_id(feedback.id)
        with self.transaction() as connection:
            answer = connection.execute(select(answers).where(answers.c.id == key)).mappings().first()
            if answer is None:
                return None
            if answer["sent"] is None:
                row = feedback_row(dict(answer), feedback, time.time())
                changes = answered(dict(answer), feedback, rules_of(self.workspace, row["model"], row["version"]))
                # Of several that come at once, only one finds the answer still waiting.
                claim = update(answers).where(answers.c.id == key, answers.c.sent.is_(None)).values(changes)
                if connection.execute(claim).rowcount:
                    connection.execute(insert(tables.feedback), row)
                    return row
            first = connection.execute(select(tables.feedback).where(tables.feedback.c.answer == key)).first()
            return first._asdict() if first else None

    def expire(self, now: float) -> int:
        """Delete some of the answers that got no feedback in time, and count them."""
        overdue = select(answers.c.id).where(answers.c.expires < now).limit(_AT_ONCE)
        with self.transaction() as connection:
            return connection.execute(
                delete(answers).where(answers.c.id.in_(overdue), answers.c.sent.is_(None))
            ).rowcount

    def forget(self, customer: str, chats: Collection[str] = ()) -> int:
        """Delete a customer's answers and feedback, by digests, and keep no more of them. Counts the answers."""
        with self.transaction() as connection:
            self._take_turns(connection, "SHARE ROW EXCLUSIVE")
            # Some turns of their chats may have been asked without the customer's id.
            theirs = {*chats, *connection.scalars(select(answers.c.conversation).where(answers.c.customer == customer))}
            dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
            digests = [{"digest": row_id(digest)} for digest in (customer, *theirs)]
            connection.execute(dialect.insert(forgotten).on_conflict_do_nothing(), digests)
            deletions = (delete(answers).where(answers.c.conversation.in_(some)) for some in chunks(theirs, _AT_ONCE))
            count = sum(connection.execute(deletion).rowcount for deletion in deletions)
        if self.url.drivername == "sqlite":
            self._scrub()
        return count

    @staticmethod
    def _take_turns(connection: Connection, mode: str) -> None:
        """So that no answer is recorded between `forget`'s look and its deletion."""
        sqlite_file = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite_file else f"LOCK TABLE forgotten IN {mode} MODE")

    def _scrub(self) -> None:
        """Old copies of a row stay in the gaps of SQLite's pages, and in its log."""
        with explained(self.url), self.open().connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
            for _ in range(20):
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    return
                time.sleep(0.25)  # another connection's checkpoint is not waited for
        raise ReplykitError(f"{self.url.database}: another program keeps it open for reading. Close it and try again.")


def forget(workspace: Workspace, customer: str, chats: Collection[str] = ()) -> int:
    """`FeedbackStore.forget` in the workspace's database, and in its own SQLite file if it has moved on from that."""
    count = 0
    for url in {find_url(workspace), default_url(workspace)}:
        if url.drivername != "sqlite" or Path(url.database or "").exists():
            with closing(FeedbackStore(workspace, url)) as store:
                count += store.forget(customer, chats)
    return count
