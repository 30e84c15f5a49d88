"""An arm is a version of fcqldb, frozen in a folder of its own, with settings for its learner."""

import compileall
import hashlib
import io
import json
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZipFile

from filelock import FileLock

from fcqldb.cli.options import assignments
from fcqldb.errors import Error

WORKING_TREE = "tree"

Files = dict[str, bytes]


class Arm(NamedTuple):
    """Two arms with the same `code` and `settings` share their results."""

    #: As the user wrote it.
    name: str
    #: A hash of the installed files, and the name of their folder in the cache.
    code: str
    settings: dict[str, Any]

    @property
    def key(self) -> str:
        """What names this arm in the results."""
        pairs = [f"{name}={json.dumps(value)}" for name, value in sorted(self.settings.items())]
        return " ".join([self.code, *pairs])


def prepare(words: Sequence[str], repository: Path, cache: Path) -> Arm:
    """Install a version: `tree`, a commit, or the hash of an earlier arm. Settings follow it."""
    version, *pairs = words
    settings = assignments(pairs)
    cache.mkdir(parents=True, exist_ok=True)
    if version == WORKING_TREE:
        code = _install(_working_files(repository), cache)
    elif version in {folder.name for folder in cache.iterdir()}:
        code = version
    else:
        code = _install(_committed_files(repository, version), cache)
    return Arm(" ".join(words), code, settings)


def _git(repository: Path, *words: str) -> bytes:
    done = subprocess.run(["git", *words], cwd=repository, capture_output=True, check=False)
    if done.returncode != 0:
        raise Error(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _working_files(repository: Path) -> Files:
    """The files as they are now, with new ones that git does not ignore."""
    listing = _git(repository, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = {name: repository / name for name in listing.decode().split("\0")}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def _committed_files(repository: Path, commit: str) -> Files:
    packed = _git(repository, "archive", "--format=zip", "-0", "--end-of-options", commit)
    with ZipFile(io.BytesIO(packed)) as archive:
        return {
            each.filename: archive.read(each) for each in archive.infolist() if not each.is_dir()
        }


def _packaged(files: Files) -> Files:
    """The files that an install holds, by their paths in it."""
    project = tomllib.loads(files["pyproject.toml"].decode())
    return {
        package + name.removeprefix(folder): content
        for package, folder in project["tool"]["setuptools"]["package-dir"].items()
        for name, content in files.items()
        if name.startswith(f"{folder}/")
    }


def _install(files: Files, cache: Path) -> str:
    """Put the packages in the cache, whole or not at all, and return their hash."""
    packaged = _packaged(files)
    code = hashlib.sha256(repr(sorted(packaged.items())).encode()).hexdigest()[:10]
    with FileLock(cache.with_suffix(".lock")), TemporaryDirectory(dir=cache) as scratch:
        if not (cache / code).exists():
            for name, content in packaged.items():
                path = Path(scratch, code, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            Path(scratch, code).rename(cache / code)
            compileall.compile_dir(cache / code, quiet=2)
    return code
