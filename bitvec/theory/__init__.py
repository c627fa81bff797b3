"""The dissertation's formulas as published, a finite-size error predictor, and sizing by it."""

from bitvec.theory.design import Design
from bitvec.theory.predictor import (
    predicted_capacity,
    predicted_error,
    predicted_network_capacity,
    predicted_network_error,
)
from bitvec.theory.proximity import ProximityPredictor, bit_flip_proximity
from bitvec.theory.sizing import UnreachableError, size_committee, size_perceptron

__all__ = [
    "Design",
    "ProximityPredictor",
    "UnreachableError",
    "bit_flip_proximity",
    "predicted_capacity",
    "predicted_error",
    "predicted_network_capacity",
    "predicted_network_error",
    "size_committee",
    "size_perceptron",
]
