"""Minimisation of Ising, QUBO and Max-Cut problems, and the Boltzmann machine.

The dimod sampler needs the `dimod` extra, so it is imported from `bitvec.optimize.sampler`.
"""

from bitvec.optimize.annealer import anneal
from bitvec.optimize.binarized import BinarizedFunctional, descend
from bitvec.optimize.boltzmann import BoltzmannMachine
from bitvec.optimize.formats import read_problem
from bitvec.optimize.problem import Problem
from bitvec.optimize.solution import Solution
from bitvec.optimize.tours import TourEncoding

__all__ = [
    "BinarizedFunctional",
    "BoltzmannMachine",
    "Problem",
    "Solution",
    "TourEncoding",
    "anneal",
    "descend",
    "read_problem",
]
