"""Open the private SQLite databases of an output and of the user's cache directory."""

import os
import sqlite3
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from firstread.schema.errors import OutputError
from firstread.storage.files import (
    ANNOTATIONS_SUFFIX,
    JOURNAL_SUFFIX,
    RECORDS_SUFFIX,
    RUN_SUFFIX,
    STORE_SUFFIX,
    convert_output_errors,
    create_private_directory,
    ensure_private_file,
    resolve_symlinks,
)

# On POSIX, SQLite gives a rollback journal the mode of its database. On Windows the journal
# inherits the directory's ACL, unless it exists before SQLite opens it.
PRECREATES_ROLLBACK_JOURNAL = sys.platform == "win32"

# This must exceed the time for which an export of a large store holds its read lock.
_BUSY_TIMEOUT_SECONDS = 600
_ROW_OVERHEAD_BYTES = 56
_ENVIRONMENT_ERRORS = {
    sqlite3.SQLITE_BUSY: "another process has locked it",
    sqlite3.SQLITE_LOCKED: "a table is locked",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "disk I/O error",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened",
    sqlite3.SQLITE_READONLY: "it is read-only",
    sqlite3.SQLITE_PERM: "permission denied",
    sqlite3.SQLITE_PROTOCOL: "the file system does not support its locks",
    sqlite3.SQLITE_TOOBIG: "a value is too large",
}


@dataclass(frozen=True)
class DatabaseFormat:
    """One kind of SQLite file, with its schema and its migrations."""

    name: str
    application_id: bytes
    version: int
    schema: str
    recovery_advice: str
    migrations: Mapping[int, str] = field(default_factory=dict)
    """For each older version, the statements that lead to the next one, separated by `;`."""
    page_size: int = 4096

    @contextmanager
    def open_database(self, path: Path | None) -> Iterator[sqlite3.Connection]:
        """Open `path`, creating or migrating it. With None, open a temporary database.

        Several processes may open one file. It uses a rollback journal, because a write-ahead log
        does not work on a network drive. SQLite errors inside the block become `OutputError`.
        """
        with ExitStack() as stack:
            stack.enter_context(self.translate_errors(path))
            if path:
                with convert_output_errors(path):
                    ensure_private_file(path)
            database = sqlite3.connect(path or "", timeout=_BUSY_TIMEOUT_SECONDS)
            stack.callback(database.close)
            self._upgrade_schema(database, path)
            if path and PRECREATES_ROLLBACK_JOURNAL:
                database.executescript("PRAGMA journal_mode = TRUNCATE")
                # In a read-only directory, SQLite cannot create one either.
                with suppress(PermissionError):
                    ensure_private_file(Path(f"{path}-journal"))
            yield database

    @contextmanager
    def translate_errors(self, path: Path | None) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if (cause := _describe_environment_error(error)) is None:
                raise self.create_damage_error(path) from None
            raise OutputError(
                f"Cannot use {path} or the temporary directory: {cause}. What was stored is kept."
                " If the disk is full, free disk space, and run the same command again."
            ) from None

    @contextmanager
    def translate_parse_errors(self, path: Path | None) -> Iterator[None]:
        """Report a stored value that fails to parse as damage, without quoting it."""
        try:
            yield
        except (ValueError, TypeError):
            raise self.create_damage_error(path) from None

    def create_damage_error(self, path: Path | None) -> OutputError:
        return OutputError(f"{path} is damaged, or is not a {self.name}. {self.recovery_advice}")

    def _upgrade_schema(self, database: sqlite3.Connection, path: Path | None) -> None:
        if self._read_version(database, path) == self.version:
            return
        database.execute(f"PRAGMA page_size = {self.page_size}")
        with database:
            # The version is read again under the lock, since another process may have upgraded.
            database.execute("BEGIN IMMEDIATE")
            version = self._read_version(database, path)
            steps = map(self.migrations.__getitem__, range(version, self.version))
            for statement in ";".join(steps if version else [self.schema]).split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA application_id = {int.from_bytes(self.application_id)}")
            database.execute(f"PRAGMA user_version = {self.version}")

    def _read_version(self, database: sqlite3.Connection, path: Path | None) -> int:
        """Return 0 for an empty database. Raise `OutputError` for one that cannot be upgraded."""
        # SQLite quotes a damaged schema in its message, which then may fail to decode.
        with self.translate_parse_errors(path):
            application_id, version, table_count = database.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if not table_count:
            return 0
        if application_id != int.from_bytes(self.application_id):
            raise OutputError(f"{path} is not a {self.name}. Move it, or name another output.")
        if version != self.version and version not in self.migrations:
            advice = "Upgrade firstread." if version > self.version else self.recovery_advice
            raise OutputError(f"{path} has format {version}. {advice}")
        return int(version)


def order_for_pages(value_sizes: Sequence[int], page_size: int) -> list[int]:
    """Return an insertion order in which rows with these sizes in bytes fill their pages.

    SQLite starts a new page whenever the next row does not fit. For rows of a few kilobytes, that
    leaves a sixth of the file empty. Here the next row is the largest one that still fits.
    """
    sizes = [size + _ROW_OVERHEAD_BYTES for size in value_sizes]
    remaining, ordered, free_bytes = sorted(range(len(sizes)), key=sizes.__getitem__), [], 0
    while remaining:
        if not (count := bisect_right(remaining, free_bytes, key=sizes.__getitem__)):
            count, free_bytes = len(remaining), page_size
        ordered.append(remaining.pop(count - 1))
        free_bytes -= sizes[ordered[-1]]
    return ordered


def iterate_query(
    database: sqlite3.Connection, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()
) -> Iterator[Any]:
    """Run `query` at the first iteration. It may be abandoned, even after `database` is closed."""
    # Delegating to the cursor itself would close it at garbage collection, which then fails.
    yield from chain(database.execute(query, parameters))


def get_cache_directory() -> Path:
    return Path(os.environ.get("FIRSTREAD_CACHE") or user_cache_path("firstread"))


@contextmanager
def open_cache(name: str, schema: str) -> Iterator[sqlite3.Connection]:
    """Open the database `name` in the cache directory. `schema` must be idempotent."""
    directory = get_cache_directory()
    path = directory / name
    try:
        create_private_directory(directory)
        ensure_private_file(path)
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)) as database:
            database.executescript(schema)
            yield database
    except (sqlite3.Error, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else _describe_environment_error(error)
        raise OutputError(
            f"Cannot use the cache {path}: {cause or 'it is damaged'}. Delete it, or set"
            " FIRSTREAD_CACHE."
        ) from None


def _describe_environment_error(error: sqlite3.Error) -> str | None:
    """Return the cause of `error`, or None if the cause is the database's content.

    The error's own message is never shown, because it quotes any cell that fails to decode.
    """
    if isinstance(error, sqlite3.ProgrammingError | sqlite3.InterfaceError):
        return f"internal error ({type(error).__name__})"
    # The low byte of an extended result code is its primary code.
    return _ENVIRONMENT_ERRORS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def get_store_path(output_path: Path) -> Path:
    return get_side_path(output_path, STORE_SUFFIX)


def get_annotation_path(output_path: Path) -> Path:
    return get_side_path(output_path, ANNOTATIONS_SUFFIX)


def get_run_record_path(output_path: Path) -> Path:
    return get_side_path(output_path, RUN_SUFFIX)


def get_side_path(output_path: Path, suffix: str) -> Path:
    """Return a path beside the output. A symlink without side files shares its target's."""
    if output_path.is_symlink() and not has_side_files(output_path):
        with convert_output_errors(output_path):
            target = resolve_symlinks(output_path)
        output_path = target if has_side_files(target) else output_path
    return output_path.with_name(output_path.name + suffix)


def has_side_files(output_path: Path) -> bool:
    suffixes = (STORE_SUFFIX, ANNOTATIONS_SUFFIX, RUN_SUFFIX, JOURNAL_SUFFIX, RECORDS_SUFFIX)
    return any(Path(f"{output_path}{suffix}").exists() for suffix in suffixes)


@contextmanager
def lock_output(output_path: Path) -> Iterator[None]:
    """Serialize the writes of a run and of the review page."""
    with convert_output_errors(output_path), _create_lock(output_path):
        yield


@contextmanager
def lock_run(output_path: Path, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Acquire the store's run lock.

    While another run holds it, call `on_wait` each second, or raise `OutputError` if that is None.
    """
    path = get_store_path(output_path)
    with ExitStack() as stack:
        with convert_output_errors(path):
            lock = _create_lock(path)
            while not lock.is_locked:
                try:
                    stack.enter_context(lock.acquire(timeout=1))
                except Timeout:
                    if on_wait is None:
                        message = (
                            f"Another run is using {path}. Wait for it, or name another output."
                        )
                        raise OutputError(message) from None
                    on_wait()
        yield


def _create_lock(path: Path) -> FileLock:
    """The operating system releases this lock however its process ends."""
    target = resolve_symlinks(path)
    return FileLock(target.with_name(f".{target.name}.lock"))
