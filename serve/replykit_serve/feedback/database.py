"""Finding the feedback database, opening it, and bringing its tables up to date."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from replykit.errors import ReplykitError
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 1
VARIABLE = "REPLYKIT_DATABASE_URL"
_REMEMBERED = "database.json"
_DRIVERS = {"sqlite": "sqlite", "postgresql": "postgresql+psycopg", "postgres": "postgresql+psycopg"}
_WAIT_SECONDS = 30
_MIGRATION_LOCK = 0x7265706C79  # any number that no other program locks


class DatabaseDown(ReplykitError):
    pass


def default_url(workspace: Workspace) -> URL:
    return URL.create("sqlite", database=str(workspace.root / "feedback" / "feedback.db"))


def find_url(workspace: Workspace, given: str | None = None) -> URL:
    """The one given, or the environment's, or the one last used here, so that `erase` never looks in the wrong one."""
    text = given or os.environ.get(VARIABLE, "").strip()
    if not text and (workspace.root / _REMEMBERED).exists():
        text = read_stored(workspace.root / _REMEMBERED, FORMAT)["url"]
    if not text:
        return default_url(workspace)
    try:
        url = make_url(text)
        url = url.set(drivername=_DRIVERS[url.drivername.partition("+")[0]])
    except ArgumentError, KeyError, ValueError:
        raise ReplykitError(f"{VARIABLE} must be postgresql://USER@HOST/DATABASE or sqlite:////PATH.") from None
    if url.drivername == "sqlite" and not os.path.isabs(url.database or ""):  # noqa: PTH117
        raise ReplykitError(f"{VARIABLE}: give SQLite an absolute path, as in sqlite:////var/lib/feedback.db.")
    return url


def connect(workspace: Workspace, url: URL) -> Engine:
    workspace.folder("feedback")
    options: dict[str, Any] = {"hide_parameters": True, "json_serializer": partial(json.dumps, ensure_ascii=False)}
    if url.drivername == "sqlite":
        engine = create_engine(url, connect_args={"timeout": _WAIT_SECONDS}, **options)
        event.listen(engine, "connect", _configure_sqlite)
    else:
        engine = create_engine(url, connect_args={"connect_timeout": 10}, pool_pre_ping=True, **options)
    with workspace.lock("feedback"), explained(url):
        _migrate(engine)
        if url != default_url(workspace):
            write_stored(workspace.root / _REMEMBERED, FORMAT, {"url": _without_password(url)})
    return engine


@contextmanager
def explained(url: URL) -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        # Only the first line: PostgreSQL's others may quote a row.
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
        place = url.database if url.drivername == "sqlite" else _without_password(url)
        raise DatabaseDown(f"Cannot use the feedback database at {place}: {cause}") from None


def _without_password(url: URL) -> str:
    query = url.difference_update_query(["password", "sslpassword"]).query
    return str(URL.create(url.get_backend_name(), url.username, None, url.host, url.port, url.database, query))


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(engine: Engine) -> None:
    """In one transaction, so that a start which is cut short leaves no half-made table."""
    from alembic import command, util
    from alembic.config import Config

    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # the driver begins none for a CREATE
        else:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", f"{__package__}:migrations")
        try:
            command.upgrade(config, "head")
        except util.CommandError as error:
            raise ReplykitError(f"The feedback database is not this replykit's ({error}). Upgrade replykit.") from None
