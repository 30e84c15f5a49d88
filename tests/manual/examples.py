"""Follow a page of the manual as a reader would: every block in order, in an empty folder.

| Block | What is done with it |
| --- | --- |
| first line `# name.ext` or `-- name.ext` | It is saved under that name. |
| `sh` | Each command is run. |
| `console` | Each `$` command is run, and is followed by all that it prints. |
| `python` | It is run, with the variables of the page's earlier blocks. |
| `sql` | It is run on the `.db` file that the page named last. |
| `text` | It is what the block before it printed. |

To show a part of a long output, end the command with `| head`.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import gymnasium
import pytest
import typer.main
from typer.testing import CliRunner

from fcqldb.cli import app
from tests.manual.pages import ROOT, blocks, commands, saved_file, words

# The commands that are only checked for their syntax and options, and why.
NOT_RUN = {
    r"\bpip install ": "It installs packages. `.ci/check-installs` tries an install.",
    r"^python -m benchmarks ": "It takes minutes or hours.",
    r"^fcqldb reproduce ": "It takes minutes. `tests/experiments` runs it with fewer seeds.",
    r"^dask |--scheduler ": "It needs a cluster. `tests/experiments` starts one.",
    r"^datasette ": "It serves until it is stopped, and is not a dependency.",
}
# The commands whose point is that they exit with status 1.
MEANT_TO_FAIL = ("fcqldb verify edited.db",)
# What a page takes from the clone, or from an example on another page.
FROM_THE_CLONE = {"cookbook.md": "queries/cookbook"}
FROM_ANOTHER_PAGE = {"simplify.md": ("environments.md", "machine.py")}


def follow(page, folder):
    """Run a page's examples in `folder`, and return the page with the outputs that they gave."""
    _provide(page, folder)
    text = page.read_text(encoding="utf-8")
    variables, printed, outputs = {"__name__": "__main__"}, None, {}
    with chdir(folder), _as_a_new_process():
        for block in blocks(text):
            if block.language == "text":
                assert printed, f"No example prints this:\n{block.text}"
                outputs[block], printed = printed, None
            elif block.language == "console":
                outputs[block] = "".join(f"$ {line}\n{_run(line)}" for line in commands(block))
            else:
                printed = _run_block(block, variables, text[: block.start])
    for block, output in reversed(outputs.items()):
        text = text[: block.start] + output + text[block.start + len(block.text) :]
    return text


def _provide(page, folder):
    if part := FROM_THE_CLONE.get(page.name):
        shutil.copytree(ROOT / part, folder / part)
    if page.name in FROM_ANOTHER_PAGE:
        other, name = FROM_ANOTHER_PAGE[page.name]
        (folder / name).write_text(saved_file(other, name), encoding="utf-8")


def _run_block(block, variables, earlier_text):
    if block.file_name:
        Path(block.file_name).write_text(block.text, encoding="utf-8")
        return None
    if block.language == "sh":
        return "".join(map(_run, commands(block)))
    if block.language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(block.text, variables)
        return _tidy(printed.getvalue())
    if block.language == "sql":
        database = re.findall(r"\w+\.db\b", earlier_text)[-1]
        return _run(shlex.join(["fcqldb", "query", database, block.text]))
    assert block.language == "mermaid", f"Give this block a known language:\n{block.text}"
    return None


def _run(command):
    """What a command prints. `fcqldb` runs in this process, and anything else in a shell."""
    program, *arguments = words(command)
    if any(re.search(pattern, command) for pattern in NOT_RUN):
        _shell(["sh", "-n"], command)
        if program == "fcqldb":
            typer.main.get_command(app).commands[arguments[0]].make_context("", arguments[1:])
        return ""
    if program != "fcqldb":
        return _shell(["sh", "-c", command], needs=program)
    end = next((i for i, word in enumerate(arguments) if word in ("|", ">")), len(arguments))
    with _as_a_new_process():
        result = CliRunner().invoke(app, _with_file_names(arguments[:end]), catch_exceptions=False)
    assert result.exit_code == command.startswith(MEANT_TO_FAIL), f"{command}\n{result.output}"
    if end == len(arguments):
        return _tidy(result.stdout) + _tidy(result.stderr)
    pipe = f"cat {arguments[end]} {shlex.join(arguments[end + 1 :])}"
    return _shell(["sh", "-c", pipe], result.stdout, needs=arguments[end] == "|" and "head")


def _with_file_names(arguments):
    """Expand patterns such as `runs/*.db`, as a shell would."""
    return [
        str(name)
        for word in arguments
        for name in (sorted(Path().glob(word)) if re.fullmatch(r"\S*\*\S*", word) else [word])
    ]


def _shell(arguments, given="", needs=None):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for program in filter(None, ["sh", needs]):
        if not shutil.which(program, path=path):
            pytest.skip(f"The rest of the page needs {program}.")
    variables = {**os.environ, "PATH": path}
    done = subprocess.run(
        arguments, input=given, capture_output=True, encoding="utf-8", env=variables
    )
    assert done.returncode == 0, f"{arguments}\n{done.stderr}"
    return _tidy(done.stdout)


def _tidy(output):
    """Leave out progress bars, spaces at the ends of lines, and empty lines at the end."""
    lines = output.rstrip().splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines if "━" not in line)


@contextmanager
def _as_a_new_process():
    """Let an example import from the current folder, and forget what it imported and registered."""
    folder = Path.cwd()
    with patch.object(sys, "path", [str(folder), *sys.path]), patch.dict(gymnasium.registry):
        sys.path_importer_cache.pop(str(folder), None)
        try:
            yield
        finally:
            for file in folder.glob("*.py"):
                sys.modules.pop(file.stem, None)
