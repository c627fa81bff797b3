"""The networks of the dissertation, and the classical associative memories."""

from bitvec.encoding import damage
from bitvec.networks.committee import Committee, Vote
from bitvec.networks.estimator import NotFittedError
from bitvec.networks.hopfield import Hopfield
from bitvec.networks.mapping import BinaryMapping
from bitvec.networks.network import VectorNetwork
from bitvec.networks.perceptron import VectorPerceptron
from bitvec.networks.recall import Recall
from bitvec.networks.willshaw import Willshaw

__all__ = [
    "BinaryMapping",
    "Committee",
    "Hopfield",
    "NotFittedError",
    "Recall",
    "VectorNetwork",
    "VectorPerceptron",
    "Vote",
    "Willshaw",
    "damage",
]
