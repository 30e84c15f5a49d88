"""Write a file whole or not at all, and clear up after a command that was killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcqldb.errors import Error
from fcqldb.store.database import PathLike, check_path
from fcqldb.store.lock import writer_lock

_PREFIX = ".fcqldb-scratch-"
# A scratch folder gets this file once it is locked. It proves that the folder is ours.
_PROOF = ".made-by-fcqldb"


@contextmanager
def whole_file(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write a draft at. When the block ends well, the draft becomes `path`.

    The draft must be closed by then. If `path` may be an open run, hold its `writer_lock` too.
    """
    target = Path(path)
    check_path(target)
    try:
        _check_vacant(target, overwrite)
        place = target.resolve()
        with scratch_folder(place.parent) as folder:
            draft = folder / f"draft{target.suffix}"
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            _check_vacant(target, overwrite)  # It may have been made while the draft was written.
            draft.replace(place)
    except OSError as error:
        raise Error(f"Cannot write {target}: {error.strerror or error}.") from error


def _check_vacant(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise Error(f"{target} exists. Choose another name, or ask to overwrite it.")


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary folder. If a kill leaves it behind, the next one in `parent` removes it."""
    parent = parent or Path(tempfile.gettempdir())
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(Error, OSError):  # It is in use, or another user's.
            if (folder / _PROOF).exists():
                with writer_lock(folder / _PROOF):
                    shutil.rmtree(folder)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name,
        writer_lock(Path(name, _PROOF)),
    ):
        Path(name, _PROOF).touch()
        yield Path(name)
