"""Write a file whole or not at all, and clear up after a command that was killed."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcqldb.errors import Error
from fcqldb.store.database import PathLike, check_path, is_sqlite
from fcqldb.store.lock import writer_lock

_PREFIX = ".fcqldb-scratch-"
# A scratch folder gets this file once it is locked. It proves that the folder is ours.
_PROOF = ".made-by-fcqldb"


def _rename(draft: Path, target: Path) -> None:
    # A writer would go on in a file without a name, and its commits would be lost.
    if is_sqlite(target):
        raise Error(f"{target} is a database, and is not replaced. Choose another name.")
    draft.replace(target.resolve())


@contextmanager
def whole_file(
    path: PathLike,
    *,
    overwrite: bool = False,
    source: Path | None = None,
    move: Callable[[Path, Path], None] = _rename,
) -> Iterator[Path]:
    """Yield a path to write a draft at. When the block ends well, the draft becomes `path`.

    The draft must be closed by then. It takes the permissions of a file that it replaces, and is
    as private as the run that is its `source`. To replace a database, give a way to `move` it.
    """
    target = Path(path)
    check_path(target)
    try:
        _check_vacant(target, overwrite)
        with scratch_folder(target.resolve().parent) as folder:
            draft = folder / f"draft{target.suffix}"
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            _check_vacant(target, overwrite)  # It may have been made while the draft was written.
            with suppress(PermissionError):  # Some filesystems, such as FAT, have no permissions.
                if target.exists():
                    shutil.copymode(target, draft)
                if source is not None:
                    keep_private(draft, source)
            move(draft, target)
    except OSError as error:
        raise Error(f"Cannot write {target}: {error.strerror or error}.") from error


def keep_private(path: Path, source: Path) -> None:
    """Close a file, and its WAL, to the group or to others if they may not read `source`."""
    allowed = source.stat().st_mode
    closed = 0 if allowed & stat.S_IRGRP else stat.S_IRWXG
    closed |= 0 if allowed & stat.S_IROTH else stat.S_IRWXO
    for file in (path, Path(f"{path}-wal")):
        if file.exists() and file.stat().st_mode & closed:
            file.chmod(file.stat().st_mode & ~closed)


def _check_vacant(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise Error(f"{target} exists. Choose another name, or ask to overwrite it.")


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private folder. If a kill leaves it behind, the next one in `parent` removes it."""
    parent = parent or Path(tempfile.gettempdir())
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(Error, OSError):  # It is in use, or another user's.
            if (folder / _PROOF).exists():
                with writer_lock(folder / _PROOF):
                    shutil.rmtree(folder)
    folder, process = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)), os.getpid()
    try:
        with writer_lock(folder / _PROOF):
            (folder / _PROOF).touch()
            yield folder
    finally:
        if process == os.getpid():  # A forked child leaves the folder to its parent.
            shutil.rmtree(folder, ignore_errors=True)
