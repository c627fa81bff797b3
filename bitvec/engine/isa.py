"""Chooses the instruction set. `isa.search`, `isa.networks` and `isa.annealing` are its kernel modules."""

import os
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING

import bitvec_ext

if TYPE_CHECKING:
    from bitvec_ext import annealing as annealing
    from bitvec_ext import networks as networks
    from bitvec_ext import search as search

_FAMILIES = ("annealing", "networks", "search")
_selected: str | None = None


@cache
def usable() -> tuple[str, ...]:
    """The instruction sets that are both built and supported by this processor, fastest first."""
    built = {module.name.rpartition("_")[2] for module in iter_modules(bitvec_ext.__path__)}
    if "cpu" not in built:
        raise ImportError(
            f"the kernels in {bitvec_ext.__path__[0]} are not built: run `pip install -e .` in that checkout, "
            "or start Python in another folder to use an installed bitvec"
        )
    return tuple(name for name in import_module("bitvec_ext.cpu").supported() if name in built)


def select(name: str) -> None:
    """Use this instruction set from now on. Answers do not depend on it."""
    global _selected
    if name not in usable():
        raise ValueError(f"instruction set {name!r} is not usable here; choose from {', '.join(usable())}")
    _selected = name
    for family in _FAMILIES:
        globals().pop(family, None)


def current() -> str:
    """The instruction set in use: the one selected, else BITVEC_ISA, else the fastest."""
    if _selected is None:
        select(os.environ.get("BITVEC_ISA") or usable()[0])
    assert _selected is not None
    return _selected


def __getattr__(family: str) -> ModuleType:
    if family not in _FAMILIES:
        raise AttributeError(f"module {__name__!r} has no attribute {family!r}")
    globals()[family] = module = import_module(f"bitvec_ext.{family}_{current()}")
    return module
