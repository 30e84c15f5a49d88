"""Imports run one way, start-up is light, and the manual covers every command and view."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.crashes import contents, train
from fcqldb.cli import app

ROOT = Path(__file__).parent.parent

# A module may import from its own layer and from those below it.
LAYERS = [
    {"__main__", "cli"},
    {"papers"},
    {"runs"},
    {"agent", "knowledge", "audit", "evaluation", "exports", "logs"},
    {"loop", "acting", "resuming"},
    {"learners", "world"},
    {"store"},
    {"rules", "spaces"},
    {"envs", "errors", "limits", "signals", "terminal", "versions", "__version__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported(node):
    """The parts of the package that a module imports when it runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if (prefix + alias.name).startswith("fcqldb."):
                yield (prefix + alias.name).split(".")[1]
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_imports_run_one_way():
    upward = []
    for path in (ROOT / "fcqldb").rglob("*.py"):
        part = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if part != "__init__":
            assert part in DEPTH, f"give {part} a layer"
            for other in set(imported(ast.parse(path.read_text(encoding="utf-8")))) - {part}:
                if part == "envs" or DEPTH[other] < DEPTH[part]:
                    upward.append(f"{path.relative_to(ROOT)} imports {other}")
    assert upward == []


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, fcqldb.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"pandas", "scipy", "sqlalchemy", "matplotlib", "pydantic"} & set(loaded.split())


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_every_command_is_documented(command, cli):
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")]
    assert any(f"fcqldb {command} " in page for page in pages)
    assert cli(command, "--help").exit_code == 0


def test_every_view_and_table_is_documented(db):
    train(db, "fcql", 0)
    page = (ROOT / "docs" / "schema.md").read_text(encoding="utf-8")
    assert [name for name in contents(db) | contents(db, "table") if f"`{name}`" not in page] == []
