"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import bitvec

PACKAGE = Path(bitvec.__file__).parent
LAYERS = [
    {"engine", "storage"},
    {"theory", "encoding", "sampling"},
    {"networks", "identify", "optimize"},
    {"readers", "export", "reproduce", "distributed"},
    {"cli"},
]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("bitvec."):
            yield node.module


IMPORTS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): set(imported_modules(path))
    for path in PACKAGE.glob("*/**/*.py")
}


def layer(module):
    return next(number for number, names in enumerate(LAYERS) if module.split(".")[1] in names)


def test_no_module_imports_a_higher_layer():
    assert [(module, used) for module in IMPORTS for used in IMPORTS[module] if layer(used) > layer(module)] == []


def test_there_are_no_cycles():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(IMPORTS)
