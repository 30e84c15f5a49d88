"""Gather some of fcqldb's definitions, with all that they use, into the source of one module."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

_STAND_INS = {"Action": "object", "Settings": "object", "Error": "ValueError"}
"""Their own definitions need other packages. The first two are used only as annotations."""


class _Module:
    """A module's top-level definitions and imports, by the name that each one binds."""

    def __init__(self, name: str) -> None:
        path = files("fcqldb").joinpath(name.removeprefix("fcqldb.").replace(".", "/") + ".py")
        self.lines = path.read_text(encoding="utf-8").split("\n")
        self.definitions: dict[str, ast.stmt] = {}
        self.imported_from: dict[str, str | None] = {}
        for node in ast.parse("\n".join(self.lines)).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = getattr(node, "module", None)
                self.imported_from |= dict.fromkeys((alias.name for alias in node.names), source)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                self.definitions[node.name] = node
            else:
                self.definitions |= dict.fromkeys(_names(node, ast.Store), node)

    def source(self, node: ast.stmt) -> str:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return "\n".join(self.lines[first - 1 : node.end_lineno])


_module = cache(_Module)


def bundle(names: Iterable[tuple[str, str]]) -> str:
    """The definitions of some (module, name) pairs, each after all that it uses."""
    imports: dict[str, str] = {}
    parts: dict[ast.stmt | str, str] = {}
    begun: dict[str, ast.stmt] = {}

    def add(module: _Module, name: str) -> None:
        if name in _STAND_INS:
            parts[name] = f"{name} = {_STAND_INS[name]}"
        elif (node := module.definitions.get(name)) and node is not begun.get(name):
            assert name not in begun, f"Two of the bundled modules define {name}."
            begun[name] = node
            for used in _names(node, ast.Load):
                add(module, used)
            parts[node] = module.source(node)
        elif name in module.imported_from:
            source = module.imported_from[name]
            if source and source.startswith("fcqldb."):
                add(_module(source), name)
            else:
                imports[name] = f"from {source} import {name}" if source else f"import {name}"

    for module_name, name in names:
        add(_module(module_name), name)
    assert imports.keys().isdisjoint(begun), "A bundled module imports what another defines."
    return "\n\n\n".join(["\n".join(sorted(imports.values())), *parts.values()]) + "\n"


def _names(node: ast.AST, use: type[ast.expr_context]) -> Iterator[str]:
    for each in ast.walk(node):
        if isinstance(each, ast.Name) and isinstance(each.ctx, use):
            yield each.id
