"""The weights of a Boltzmann machine, their exact sums, and their layout for the lanes kernel."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine import isa
from bitvec.sampling.couplings import Floats
from bitvec.sampling.kernels import MAX_REACH

if TYPE_CHECKING:
    from bitvec_ext.annealing import LaneReplicas

MAX_ENUMERATED = 24
MAX_TERMS = 2**32
TERMS_AT_A_TIME = 2**20
WIDTH = 16


def all_states(n: int, start: int = 0, stop: int | None = None) -> Floats:
    """A range of the 2^n rows of spins, the first spin changing fastest."""
    numbers = np.arange(start, 2**n if stop is None else min(stop, 2**n))
    return 2.0 * (numbers[:, None] >> np.arange(n) & 1) - 1


def cooling(sweeps: int, last: float = 1) -> Floats:
    """Temperatures that fall to 1 in the first half of the sweeps, and go on to `last`."""
    return np.interp(np.arange(1, sweeps + 1) / sweeps, (0, 0.5, 1), (3, 1, last))


def log_two_cosh(fields: NDArray[Any]) -> Any:
    magnitudes = abs(fields)
    return magnitudes + np.log1p(np.exp(-2 * magnitudes))


class Network:
    """P(s) is proportional to exp(sum over pairs of w s s + biases.s), with the visible spins first.

    `weights` joins the spins `left` to the spins `right`: the visible to the hidden, or all to all.
    """

    def __init__(
        self, n_visible: int, restricted: bool, weights: NDArray[np.float32], biases: NDArray[np.float32]
    ) -> None:
        self.n_visible, self.restricted, self.weights, self.biases = n_visible, restricted, weights, biases
        self.n, self.n_hidden = len(biases), len(biases) - n_visible
        self.left, self.right = slice(n_visible if restricted else self.n), slice(n_visible if restricted else 0, None)

    def log_weights(self, spins: NDArray[Any]) -> Any:
        """-E of whole states."""
        pairs = ((spins[:, self.left] @ self.weights) * spins[:, self.right]).sum(1)
        return (pairs if self.restricted else pairs / 2) + spins @ self.biases

    def hidden_fields(self, visible: NDArray[Any]) -> Any:
        """What the visible spins and the biases put on the hidden ones."""
        v = self.n_visible
        return visible @ (self.weights if self.restricted else self.weights[:v, v:]) + self.biases[v:]

    def log_marginals(self, visible: Floats) -> Floats:
        """The logarithm of the sum of exp(-E) over the hidden spins."""
        v = self.n_visible
        fields, result = self.hidden_fields(visible), visible @ self.biases[:v]
        if self.restricted:
            return np.asarray(result + log_two_cosh(fields).sum(1))
        total = np.full(len(visible), -np.inf)
        for hidden in _chunks(self.n_hidden, len(visible)):
            among = ((hidden @ self.weights[v:, v:]) * hidden).sum(1) / 2
            total = np.logaddexp(total, np.logaddexp.reduce(fields @ hidden.T + among, axis=1))
        return np.asarray(result + ((visible @ self.weights[:v, :v]) * visible).sum(1) / 2 + total)

    def log_partition(self) -> float:
        v = self.n_visible
        if not self.restricted:
            parts = (self.log_weights(spins) for spins in _chunks(self.n, self.n))
        elif v <= self.n_hidden:
            parts = (self.log_marginals(spins) for spins in _chunks(v, self.n))
        else:
            swapped = Network(self.n_hidden, True, self.weights.T, np.roll(self.biases, -v))
            return swapped.log_partition()
        return float(np.logaddexp.reduce([np.logaddexp.reduce(part) for part in parts]))


def _chunks(n_spins: int, terms_a_state: int) -> Iterator[Floats]:
    if n_spins > MAX_ENUMERATED or terms_a_state << n_spins > MAX_TERMS:
        raise ValueError(
            f"an exact sum over the states of {n_spins} units is too long; the limit is {MAX_ENUMERATED} units "
            f"and {MAX_TERMS:,} terms"
        )
    step = max(1, TERMS_AT_A_TIME // max(terms_a_state, n_spins, 1))
    return (all_states(n_spins, start, start + step) for start in range(0, 2**n_spins, step))


class Lanes:
    """A network as the lanes kernel takes it. Its blocks see each `update`."""

    def __init__(self, network: Network) -> None:
        self.network = network
        n, v, h = network.n, network.n_visible, network.n_hidden
        units = np.arange(n, dtype=np.int32)
        if network.restricted:
            degrees, self.neighbours = (
                np.repeat([h, v], [v, h]),
                np.append(np.tile(units[v:], v), np.tile(units[:v], h)),
            )
        else:
            degrees, self.neighbours = np.full(n, n), np.tile(units, n)
        self.starts = np.append(0, np.cumsum(degrees))
        self.weights, self.biases = np.zeros(len(self.neighbours), np.int32), np.zeros(n, np.int32)
        self.update()

    def update(self) -> None:
        weights, biases = self.network.weights, self.network.biases
        reach = max(float(weights.max()), -float(weights.min())) * len(biases) + float(abs(biases).max())
        self.temperature = MAX_REACH[4] / max(reach, 1)
        """A temperature of 1, in the kernel's units."""
        rounded = self.weights[: weights.size].reshape(weights.shape)
        np.multiply(weights, np.float32(-self.temperature), out=rounded, casting="unsafe")
        if self.network.restricted:
            self.weights[weights.size :].reshape(weights.shape[::-1])[:] = rounded.T
        self.biases[:] = biases * -self.temperature

    def block(self) -> "LaneReplicas":
        block = isa.annealing.LaneReplicas(self.starts, self.neighbours, self.weights, self.biases, True)
        block.heat_bath = True
        return block
