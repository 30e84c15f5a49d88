"""The manual's benchmark commands are valid, and each one's options fit its module."""

import inspect
import re
import shlex
from importlib import import_module

import pytest

from benchmarks.__main__ import main, parser
from tests.manual.pages import PAGES

COMMANDS = [
    command
    for page in PAGES
    for command in re.findall(
        r"python -m benchmarks ([a-z][^`#\n]*)", page.read_text(encoding="utf-8")
    )
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_in_the_manual_gives_its_module_the_right_arguments(
    command, tmp_path, monkeypatch
):
    (tmp_path / "DATA").mkdir()
    monkeypatch.chdir(tmp_path)
    options = vars(parser().parse_args(shlex.split(command)))
    module = import_module(options.pop("module"))
    assert set(options) == set(inspect.signature(module.main).parameters)


def test_the_manual_has_every_command():
    listed = re.findall(r"^    ([a-z-]+)", parser().format_help(), re.MULTILINE)
    assert {command.split()[0] for command in COMMANDS} == set(listed)


def test_a_part_is_skipped_without_its_data(capsys):
    main(["hazards", "ihdp"])
    assert capsys.readouterr().out.startswith("ihdp is skipped, as it needs ihdp.csv.gz")


def test_an_unknown_part_is_refused():
    with pytest.raises(SystemExit, match="Did you mean 'flip'"):
        main(["changes", "flop"])
