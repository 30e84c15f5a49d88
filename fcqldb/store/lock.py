"""The operating-system lock that gives a run one writer. SQLite's own lapses between commits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcqldb.errors import Error

# What a sidecar of ours holds. Any other file of its name, such as `Pipfile.lock`, is locked in the
# same way, but never written or removed.
_MARK = b"fcqldb locks this file while it writes.\n"


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """Hold the lock on a sidecar file. It dies with the process, so it is never stale."""
    import filelock  # Readers need no lock, and start faster without the import.

    sidecar = Path(f"{path.resolve()}.lock")
    lock = filelock.FileLock(sidecar, thread_local=False, preserve_lock_file=True)
    try:
        is_ours = _claim(sidecar)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise Error(f"{path} already has a writer: another program has it open.") from None
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error} ({sidecar.name}).") from error
    try:
        yield
    finally:
        # Removed while still held: filelock does not count a lock on a file that has no name.
        if is_ours:
            with suppress(OSError):
                sidecar.unlink()
        lock.release()


def _claim(sidecar: Path) -> bool:
    """Make the sidecar if there is none, and say whether it is ours."""
    try:
        file = sidecar.open("xb")
    except FileExistsError:
        with suppress(OSError):
            return sidecar.stat().st_size == len(_MARK) and sidecar.read_bytes() == _MARK
        return False
    with suppress(OSError), file:  # The lock works without the mark, as on a full disk.
        file.write(_MARK)
    return True
