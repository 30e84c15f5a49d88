"""The operating-system lock that gives a run one writer. SQLite's own lapses between commits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcqldb.errors import Error


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """Hold the lock on a sidecar file. It dies with the process, so it is never stale."""
    import filelock  # Readers need no lock, and start faster without the import.

    sidecar = Path(f"{path.resolve()}.lock")
    lock = filelock.FileLock(sidecar, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise Error(f"{path} already has a writer: another agent has it open.") from None
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}.") from error
    try:
        yield
    finally:
        # Removed while still held: filelock does not count a lock on a file that has no name.
        with suppress(OSError):
            sidecar.unlink()
        lock.release()
