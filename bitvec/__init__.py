"""Exact identification of damaged patterns, associative memories and annealing on bit-planes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bitvec import distributed as distributed
    from bitvec import readers as readers
    from bitvec import theory as theory
    from bitvec.engine.footprint import Footprint as Footprint
    from bitvec.export import export_c as export_c
    from bitvec.identify import Identifier as Identifier
    from bitvec.networks import BinaryMapping as BinaryMapping
    from bitvec.networks import Committee as Committee
    from bitvec.networks import Hopfield as Hopfield
    from bitvec.networks import VectorNetwork as VectorNetwork
    from bitvec.networks import VectorPerceptron as VectorPerceptron
    from bitvec.networks import Willshaw as Willshaw
    from bitvec.optimize import BoltzmannMachine as BoltzmannMachine
    from bitvec.optimize import Problem as Problem
    from bitvec.optimize import anneal as anneal
    from bitvec.optimize import read_problem as read_problem
    from bitvec.storage import load as load

__version__ = "0.1.0"

# Names load on first use, so that a program pays only for the part that it needs.
_HOMES = {
    "BinaryMapping": "networks",
    "BoltzmannMachine": "optimize",
    "Committee": "networks",
    "Footprint": "engine.footprint",
    "Hopfield": "networks",
    "Identifier": "identify",
    "Problem": "optimize",
    "VectorNetwork": "networks",
    "VectorPerceptron": "networks",
    "Willshaw": "networks",
    "anneal": "optimize",
    "export_c": "export",
    "load": "storage",
    "read_problem": "optimize",
}
_SUBPACKAGES = ("distributed", "readers", "theory")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"bitvec.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bitvec' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bitvec.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES]
