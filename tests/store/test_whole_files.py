"""A file appears whole or not at all, and only what fcqldb made is ever removed."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import filelock
import pytest

import fcqldb
from fcqldb.store.connection import file_uri
from fcqldb.store.files import scratch_folder, whole_file
from fcqldb.store.lock import writer_lock
from tests.support.crashes import spawn, train


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def write(path, text, **options):
    with whole_file(path, **options) as draft:
        draft.write_text(text)


def test_a_file_is_replaced_only_when_asked_and_only_by_a_finished_draft(tmp_path):
    page = tmp_path / "page.html"
    write(page, "first")
    with pytest.raises(fcqldb.Error, match="exists"):
        write(page, "second")
    with pytest.raises(ZeroDivisionError), whole_file(page, overwrite=True) as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert (page.read_text(), names(tmp_path)) == ("first", ["page.html"])
    write(page, "third", overwrite=True)
    assert (page.read_text(), names(tmp_path)) == ("third", ["page.html"])


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    page = tmp_path / "page.html"
    with pytest.raises(fcqldb.Error, match="exists"), whole_file(page) as draft:
        draft.write_text("ours")
        page.write_text("theirs")
    assert page.read_text() == "theirs"


def _die_while_writing(path):
    with writer_lock(path), whole_file(path) as draft:
        draft.write_text("half")
        os._exit(0)


def test_the_next_attempt_clears_up_after_a_kill(db):
    own = db.with_name(".fcqldb-scratch-of-my-own")
    own.mkdir()
    (own / "draft.db").write_text("my own")
    spawn(_die_while_writing, db).join()
    assert not db.exists()
    assert len(names(db.parent)) == 3
    with writer_lock(db):
        write(db, "whole")
    assert names(db.parent) == [own.name, db.name]
    assert names(own) == ["draft.db"]


def test_a_folder_in_use_is_not_cleared(tmp_path):
    with scratch_folder(tmp_path) as first:
        (first / "work").write_text("kept")
        with scratch_folder(tmp_path):
            assert (first / "work").read_text() == "kept"
    assert names(tmp_path) == []


@pytest.mark.parametrize("text", ["my own", ""])
def test_a_file_named_like_a_lock_is_left_as_it_is(db, cli, text):
    train(db, "fcql", 5)
    refused, accepted = db.with_name("Pipfile"), db.with_name("uv")
    refused.write_text("my own")
    locks = [Path(f"{path}.lock") for path in (refused, accepted)]
    for lock in locks:
        lock.write_text(text)
    for command in (["backup", db], ["train", "--learner", "fcql", "--steps", 9]):
        assert [cli(*command, path).exit_code for path in (refused, accepted)] == [1, 0]
    assert [lock.read_text() for lock in locks] == [text, text]


def test_the_plain_lock_of_release_0_1_and_ours_exclude_each_other(db):
    released = filelock.FileLock(f"{db}.lock", blocking=False)
    with writer_lock(db), pytest.raises(filelock.Timeout):
        released.acquire()
    with released, pytest.raises(fcqldb.Error, match="already has a writer"), writer_lock(db):
        pass


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.db"), "file:////server/share/a%20b.db"),
        (PureWindowsPath(r"C:\runs\é#.db"), "file:///C:/runs/%C3%A9%23.db"),
        (PurePosixPath("/runs/a?%.db"), "file:///runs/a%3F%25.db"),
    ],
)
def test_a_uri_names_no_host(path, uri):
    assert file_uri(path) == uri
