"""How sure a perceptron is of its answer, on a scale that unlike perceptrons share."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.states import States
from bitvec.engine import isa
from bitvec.networks.planning import SAMPLE_SEED
from bitvec.networks.weights import Weights
from bitvec.theory.laws import Floats, noise_terms
from bitvec.theory.tails import log_any_of, log_normal_tail, log_tail

# A table of surprises is kept while it has at most this many entries.
MOST_TABULATED = 2**18
UNRELATED_SAMPLE = 1024
MOST_SAMPLED_STATES = 256


class Judge:
    """Rates a perceptron's winning fields against those of an input that is unrelated to its patterns."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self.design = weights, weights.design
        self.first_columns = self.design.output_axes * np.arange(self.design.n_outputs)
        self.loads, self.load_index = np.unique(weights.loads, return_inverse=True)
        self.by_output = self.load_index.reshape(self.design.n_outputs, -1)
        self.table = np.empty((len(self.loads), 0))
        if weights.smoothing is None:
            self.terms = np.array([noise_terms(self.design, int(load), 1) for load in self.loads]).T
        else:
            self.variances = self._measured_variances()

    def _measured_variances(self) -> Floats:
        """Smoothed fields have no law in closed form, so their spread for one input is measured, for each load."""
        design = self.design
        size = max(16, UNRELATED_SAMPLE * 64 // max(64, design.n_columns))
        unrelated = np.random.default_rng(SAMPLE_SEED).integers(
            design.n_states, size=(size, design.n_inputs), dtype=np.int32
        )
        fields = self.weights.fields(States("Y", unrelated, None, design.n_states), 1, None).reshape(size, -1)
        members = np.bincount(self.load_index)
        self.means = np.bincount(self.load_index, fields.mean(axis=0)) / members / design.n_inputs
        squares = ((fields - design.n_inputs * self.means[self.load_index]) ** 2).mean(axis=0)
        return np.maximum(np.bincount(self.load_index, squares) / members, 0.25) / design.n_inputs

    @cached_property
    def _densities(self) -> Floats:
        """The share of each column's bits that are set, from queries that between them pick every row, or a sample."""
        design = self.design
        count = min(design.n_states, MOST_SAMPLED_STATES)
        offsets = np.random.default_rng(SAMPLE_SEED).integers(design.n_states, size=(1, design.n_inputs))
        total = np.zeros(design.n_columns)
        for step in np.arange(count) * design.n_states // count:
            query = States("Y", (offsets + step) % design.n_states, None, design.n_states)
            total += self.weights.fields(query, 1, None).reshape(-1)
        return total / (count * design.n_inputs)

    def agreement(self, keys: NDArray[np.int32], fields: NDArray[np.int32], known: Any) -> Floats:
        """For plain binarized phaseless weights, the share of the inputs that seem to be undamaged.

        The right pattern gets the same from a full member as from a nearly empty one, however alike patterns are.
        """
        density = self._densities[keys + self.first_columns].mean(axis=1)
        share: Floats = (fields.mean(axis=1) / np.maximum(known, 1) - density) / np.maximum(1 - density, 1e-9)
        return share

    def _load_index(self, keys: NDArray[np.int32]) -> NDArray[np.intp]:
        return self.load_index[(keys >> self.design.phase) + self.first_columns]

    def published(self, keys: NDArray[np.int32], fields: NDArray[np.int32], known: Any) -> Floats:
        """(31): the mean winning field for an input, centred for the Potts and linear kinds."""
        design = self.design
        total: Floats = fields.sum(axis=1, dtype=np.float64)
        if design.centred and self.weights.smoothing is None:
            total -= known * self.loads[self._load_index(keys)].sum(axis=1) / design.n_states
        return total / (design.n_outputs * design.n_inputs)

    def surprise(self, keys: NDArray[np.int32], fields: NDArray[np.int32], known: Any) -> Floats:
        """The sum over the outputs of -ln of the chance that an unrelated input does as well there."""
        totals = np.empty(len(keys))
        if isinstance(known, int) and self.weights.smoothing is None:
            look_up = partial(isa.networks.sum_surprises, keys, fields, self.design.phase, self.by_output)
            if look_up(self.table, totals):
                return totals
            n_fields = 2 * int(fields.max()) + 1
            if n_fields * len(self.loads) <= MOST_TABULATED:
                self.table = table = self._surprises(np.arange(len(self.loads))[:, None], np.arange(n_fields), known)
                if look_up(table, totals):
                    return totals
        each = self._surprises(self._load_index(keys), fields, np.reshape(known, (-1, 1)))
        return each.sum(axis=1, out=totals)

    def _surprises(self, index: NDArray[np.intp], fields: NDArray[Any], known: Any) -> Floats:
        if self.weights.smoothing is None:
            count, up, down = self.terms[:, index]
            tail = log_tail(count * known, up, down, fields) + self.design.phase * math.log(2)
        else:
            spread = np.sqrt(np.maximum(known, 1) * self.variances[index])
            tail = log_normal_tail((fields - known * self.means[index]) / spread)
        return -log_any_of(np.minimum(tail, 0), self.design.output_axes)
