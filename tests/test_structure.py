"""Imports run one way, start-up is light, and the manual covers every command and view."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fcqldb
from fcqldb.cli import app
from tests.support.crashes import contents, train

ROOT = Path(__file__).parent.parent

# A part may import only from the lines below its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"experiments"},
    {"agent", "live"},
    {"knowledge"},
    {"deciding", "report"},
    {"audit", "export", "simplify", "logs"},
    {"training"},
    {"learners"},
    {"model", "policy"},
    {"search"},
    {"tables"},
    {"store"},
    {"rules"},
    {"spaces"},
    {"envs", "errors", "limits", "terminal", "versions"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def trees(folder):
    """Each module's syntax tree, by its dotted name."""
    paths = {path.relative_to(ROOT).with_suffix("") for path in (ROOT / folder).rglob("*.py")}
    return {
        ".".join(path.parts).removesuffix(".__init__"): ast.parse(
            (ROOT / f"{path}.py").read_text(encoding="utf-8")
        )
        for path in paths
    }


def imported(tree, modules):
    """The modules that a tree imports anywhere: at its top, inside functions, or for typing."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "write imports in full"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in modules else node.module


MODULES = trees("fcqldb")
IMPORTS = {name: set(imported(tree, MODULES)) & set(MODULES) for name, tree in MODULES.items()}


def part(module):
    return [*module.split("."), "__init__"][1]


def test_imports_run_one_way():
    assert [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if part(other) != part(module) and DEPTH[part(other)] <= DEPTH[part(module)]
    ] == []


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_only_their_own_tests_import_the_benchmarks():
    for module, tree in trees("tests").items():
        packages = {name.split(".")[0] for name in imported(tree, {})}
        assert "benchmarks" not in packages or module.startswith("tests.benchmarks."), module


def test_dir_lists_the_public_names():
    assert {"Agent", "KnowledgeBase", "Error", "fit", "open", "sweep"} <= set(dir(fcqldb))
    assert all(hasattr(fcqldb, name) for name in dir(fcqldb))
    assert "import_module" not in dir(fcqldb)


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, fcqldb.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"pandas", "scipy", "sqlalchemy", "matplotlib", "pydantic"} & set(loaded.split())


@pytest.mark.parametrize("words", [["features"], ["query", "SELECT 1"], ["decide", "age=3"]])
def test_the_short_commands_run_without_the_heavy_libraries(db, words):
    with fcqldb.Live(db, ["a", "b"]) as live:
        for age in range(60):
            live.reward(live.decide({"age": age}).key, age % 2)
    command = [sys.executable, "-X", "importtime", "-m", "fcqldb", words[0], db, *words[1:]]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "numpy" in loaded
    assert not {"pandas", "scipy", "sqlalchemy", "sklearn"} & loaded


@pytest.mark.parametrize("command", [command.name for command in app.registered_commands])
def test_every_command_is_documented(command, cli):
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")]
    assert any(f"fcqldb {command} " in page for page in pages)
    assert cli(command, "--help").exit_code == 0


def test_every_view_and_table_is_documented(db):
    train(db, "fcql", 0)
    page = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    assert [name for name in contents(db) | contents(db, "table") if f"`{name}`" not in page] == []
