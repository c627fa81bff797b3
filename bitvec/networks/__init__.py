"""The networks of the dissertation, and the classical associative memories."""

from bitvec.encoding import damage
from bitvec.networks.estimator import NotFittedError
from bitvec.networks.perceptron import VectorPerceptron

__all__ = ["NotFittedError", "VectorPerceptron", "damage"]
