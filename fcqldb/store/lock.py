"""The operating-system lock that gives a run one writer. SQLite's own lapses between commits."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from fcqldb.errors import Error

# What a sidecar of ours holds. Any other file of its name, such as `Pipfile.lock`, is locked in the
# same way, but never written or removed.
_MARK = b"fcqldb locks this file while it writes.\n"


class HasWriterError(Error):
    """The file has a writer just now."""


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
        raise HasWriterError(f"{path} already has a writer: another program has it open.") from None
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error} ({sidecar.name}).") from error
    process = os.getpid()
    try:
        yield
    finally:
        if process == os.getpid():  # A forked child leaves the lock to its parent.
            # Removed while still held: filelock does not count a lock on a file that has no name.
            if is_ours:
                with suppress(OSError):
                    sidecar.unlink()
            lock.release()


class Writer(Protocol):
    """What a `Hold` asks of its writer, when the next one comes."""

    def data_version(self) -> int:
        """A number that changes when another connection commits."""

    def close(self) -> None:
        """Close the connection."""


class Hold:
    """A writer's hold on the lock, which it may offer to the next writer in its own process.

    That is how a notebook cell can run again. The next writer at first only borrows the lock. If
    it is refused, or writes nothing, the earlier one goes on as if nothing had happened.
    """

    def __init__(self, path: Path, writer: Writer) -> None:
        self._path, self._writer = path, writer
        self._key = os.getpid(), path.resolve()  # A forked process has a copy of `_OFFERED`.
        self._busy = threading.Lock()
        self._lock = ExitStack()
        self._file: os.stat_result | None = None
        self._lender: Hold | None = None
        self._version, self._is_released = 0, False
        self.is_taken = False
        """Whether a later writer has the lock, for now or for good."""
        earlier = _OFFERED.get(self._key)
        if earlier is None:
            self._lock.enter_context(writer_lock(path))
        elif earlier._busy.acquire(blocking=False):
            self._borrow(earlier)
        else:
            raise HasWriterError(
                f"{path} already has a writer: this program is writing to it just now."
            )

    @property
    def is_borrowed(self) -> bool:
        """Whether the earlier writer may still get the lock back."""
        return self._lender is not None

    def _borrow(self, earlier: "Hold") -> None:
        self._lender, earlier.is_taken = earlier, True
        self._lock = earlier._lock.pop_all()
        place = self._key[1]
        if earlier._file and place.exists() and os.path.samestat(earlier._file, place.stat()):
            self._version = earlier._writer.data_version()
            return
        # Its file was deleted or moved. SQLite would take that file's journal for the new one's.
        self._keep()
        for suffix in ("-wal", "-shm"):
            Path(f"{place}{suffix}").unlink(missing_ok=True)

    def _keep(self) -> None:
        lender, self._lender = self._lender, None
        if lender is not None:
            lender._writer.close()

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Keep the lock from being taken meanwhile."""
        if not self._busy.acquire(blocking=False):
            raise Error(
                f"{self._path} was opened again for writing, so this older object can only read. "
                "Use the newer one, or open the file once more. Nothing was lost."
                if self.is_taken
                else f"{self._path} is being written in another thread."
            )
        try:
            yield
        finally:
            self._busy.release()

    def offer(self) -> None:
        """From now on, let the next writer in this process have the lock, unless this is busy."""
        self._keep()
        self._file = self._key[1].stat()
        _OFFERED[self._key] = self

    def keep_if_written(self) -> None:
        """Close a lender whose file has changed. Call it before a checkpoint, which looks alike."""
        lender = self._lender
        if lender and (lender._is_released or lender._writer.data_version() != self._version):
            self._keep()

    def release(self) -> None:
        """Give the lock back if it is still borrowed, and else give it up."""
        lender, self._lender, self._is_released = self._lender, None, True
        if lender and not lender._is_released:
            lender._lock, lender.is_taken = self._lock.pop_all(), False
            lender._busy.release()
        if _OFFERED.get(self._key) is self:
            del _OFFERED[self._key]
        self._lock.close()


_OFFERED: WeakValueDictionary[tuple[int, Path], Hold] = WeakValueDictionary()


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
