"""The Boltzmann machine."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress
from bitvec.optimize.arguments import checked_seed, positive_number
from bitvec.optimize.boltzmann_learning import ExactPhases, Learner, SampledPhases
from bitvec.optimize.boltzmann_net import WIDTH, Lanes, Network, cooling, log_two_cosh
from bitvec.optimize.weights import real_array
from bitvec.sampling.chains import run_chains
from bitvec.sampling.couplings import Floats, Spins
from bitvec.storage import Model, State

if TYPE_CHECKING:
    from bitvec_ext.annealing import Replicas

EXACT_BY_DEFAULT, MAX_EXACT = 12, 20
MAX_SWEEPS = 10**8
# Sweeps over this many weights cost about as much as the rest of a step of learning.
WEIGHTS_A_STEP = 50_000


class BoltzmannMachine(Model):
    """Stochastic units of +1 and -1 that learn the distribution of binary patterns.

    Every unit is joined to every other, or, if `restricted`, only visible to hidden ones. Patterns are rows of
    0 and 1, or of -1 and 1, and results come back as the training data was written.
    """

    def __init__(self, n_visible: int, n_hidden: int = 0, *, restricted: bool = False, seed: int | None = None) -> None:
        self.n_visible = whole_number("n_visible", n_visible, 1)
        self.n_hidden = whole_number("n_hidden", n_hidden, 1 if restricted else 0)
        self.restricted, self.seed = bool(restricted), checked_seed(seed)
        n = self.n_visible + self.n_hidden
        shape = (self.n_visible, self.n_hidden) if restricted else (n, n)
        require_memory(f"a machine of {n:,} units", 40 * shape[0] * shape[1])
        self._network = Network(self.n_visible, self.restricted, np.zeros(shape, np.float32), np.zeros(n, np.float32))
        self._low, self._draws, self._fitted = 0, 0, False

    @property
    def weights(self) -> NDArray[np.float32]:
        """Visible by hidden if restricted; else symmetric, over all units with the visible first."""
        return self._network.weights

    @property
    def biases(self) -> NDArray[np.float32]:
        """Of all units, the visible first."""
        return self._network.biases

    def fit(self, X: Any, **options: Any) -> "BoltzmannMachine":
        """Learn from the start. The options are those of `partial_fit`."""
        fresh = BoltzmannMachine(self.n_visible, self.n_hidden, restricted=self.restricted, seed=self.seed)
        vars(self).update(vars(fresh.partial_fit(X, **options)))
        return self

    def partial_fit(
        self,
        X: Any,
        *,
        steps: int | None = None,
        learning_rate: float | None = None,
        batch_size: int = 64,
        chains: int = 32,
        sweeps: int | None = None,
        exact: bool | None = None,
        adaptive: bool = True,
        progress: Progress | None = None,
    ) -> "BoltzmannMachine":
        """Go on learning from the present weights.

        steps: weight updates; by default 2,000, or three passes over the data if that is more.
        batch_size: patterns clamped at each step. chains: free chains, which persist between steps.
        sweeps: of the free chains at each step; by default from 1 for a large machine to 100 for a small one.
        exact: sum both phases over every state instead; the default up to 12 units.
        adaptive: centre the units, scale steps by Adam and let them fade. If False, the plain rule is followed.
        """
        data, low = self._spins(X)
        if not len(data):
            raise ValueError("there are no patterns to learn from")
        n, batch_size = self._network.n, whole_number("batch_size", batch_size, 1, 10**6)
        steps = max(2000, 3 * len(data) // batch_size) if steps is None else whole_number("steps", steps, 1)
        sweeps = max(1, min(100, WEIGHTS_A_STEP // self.weights.size)) if sweeps is None else sweeps
        chains, sweeps = whole_number("chains", chains, 1, 10**6), whole_number("sweeps", sweeps, 1, 10**6)
        exact = n <= EXACT_BY_DEFAULT if exact is None else exact
        if exact and n > MAX_EXACT:
            raise ValueError(f"exact learning is limited to {MAX_EXACT} units, not {n:,}")
        require_memory("a step of learning", 20 * n * (batch_size + chains))
        rate = positive_number("learning_rate", learning_rate) or (0.1 if exact else 0.15 / n**0.5)
        rng = self._next_generator()
        network = self._copy() if self._fitted else self._first_network(data, rng)
        phases = ExactPhases(network, data) if exact else SampledPhases(network, data, batch_size, chains, sweeps, rng)
        learner = Learner(network, adaptive)
        for step in range(steps):
            with np.errstate(over="raise", invalid="raise"):
                try:
                    learner.step(*phases(), rate * (1 - step / steps) if adaptive else rate)
                except FloatingPointError:
                    raise ValueError("the weights overflowed; lower the learning rate") from None
            if progress is not None:
                progress(step + 1, steps)
        self._network, self._fitted = network, True
        self._low = self._low if low is None else low
        return self

    def sample(
        self, n: int = 1, *, sweeps: int = 200, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int8]:
        """`n` patterns, each from a chain of its own. Each call draws anew, in a sequence set by the seed."""
        require_memory(f"{whole_number('n', n):,} samples", 3 * n * self._network.n)
        unknown = np.zeros((n, self.n_visible), np.int8)
        return self._coded(self._run(unknown, sweeps, 1, threads, progress))

    def complete(
        self,
        X: Any,
        *,
        missing: Any = None,
        draw: bool = False,
        sweeps: int = 100,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.int8]:
        """Fill in what is NaN, None or `missing`: with the best state of 16 annealed chains, or with a `draw`."""
        known, low = self._spins(X, missing, partial=True)
        if draw:
            return self._coded(self._run(known, sweeps, 1, threads, progress), low)
        require_memory(f"completing {len(known):,} patterns", 6 * WIDTH * len(known) * self._network.n)
        states = self._run(np.repeat(known, WIDTH, 0), sweeps, 0.05, threads, progress)
        best = self._network.log_weights(states.astype(np.float32)).reshape(-1, WIDTH).argmax(1)
        return self._coded(states[WIDTH * np.arange(len(known)) + best], low)

    def transform(self, X: Any) -> Floats:
        """The probability that each hidden unit of a restricted machine is on."""
        self._require_restricted("transform")
        return np.asarray((1 + np.tanh(self._network.hidden_fields(self._spins(X)[0].astype(float)))) / 2)

    def log_likelihood(self, X: Any) -> Floats:
        """The exact natural logarithm of each pattern's probability.

        It sums over the states of up to 24 units: all of them, or the smaller layer of a restricted machine.
        """
        spins, log_partition = self._spins(X)[0], self._network.log_partition()
        return self._network.log_marginals(spins.astype(float)) - log_partition

    def pseudo_log_likelihood(self, X: Any) -> Floats:
        """For a restricted machine of any size: the sum over units of log P(that unit | the other visible ones)."""
        self._require_restricted("pseudo_log_likelihood")
        spins, result = self._spins(X)[0].astype(np.float32), []
        for row, fields in zip(spins, self._network.hidden_fields(spins), strict=True):
            changes = log_two_cosh(fields - 2 * row[:, None] * self.weights) - log_two_cosh(fields)
            gains = changes.sum(1, dtype=float) - 2 * row * self.biases[: self.n_visible]
            result.append(-np.logaddexp(0, gains).sum())
        return np.array(result)

    def footprint(self) -> Footprint:
        n, size = self._network.n, self.weights.size
        n_pairs = size if self.restricted else n * (n - 1) // 2
        parts = {"weights": self.weights.nbytes, "biases": self.biases.nbytes}
        return Footprint(4 * n_pairs, self.weights.nbytes, parts, 2 * n_pairs, n_pairs)

    def __repr__(self) -> str:
        return f"BoltzmannMachine({self.n_visible}, {self.n_hidden}, restricted={self.restricted}, seed={self.seed})"

    def _require_restricted(self, method: str) -> None:
        if not self.restricted:
            raise ValueError(f"{method} needs a machine made with restricted=True")

    def _next_generator(self) -> np.random.Generator:
        self._draws += 1
        return np.random.default_rng([self.seed, self._draws])

    def _copy(self) -> Network:
        return Network(self.n_visible, self.restricted, self.weights.copy(), self.biases.copy())

    def _first_network(self, data: Spins, rng: np.random.Generator) -> Network:
        """Small random weights, which tell the hidden units apart, about a model of independent units."""
        network = self._copy()
        noise = rng.normal(0, min(0.3, 0.3 / network.n**0.5), network.weights.shape)
        network.weights += noise if self.restricted else np.triu(noise, 1) + np.triu(noise, 1).T
        means = data.sum(0, dtype=np.int64) / (len(data) + 2)
        network.biases[: self.n_visible] += np.arctanh(means)
        network.biases[network.right] -= means @ network.weights[: self.n_visible]
        return network

    def _run(self, known: Spins, sweeps: int, last: float, threads: int | None, progress: Progress | None) -> Spins:
        """Whole states, cooled to the temperature `last` with the visible spins that are not 0 held."""
        temperatures = cooling(whole_number("sweeps", sweeps, 1, MAX_SWEEPS), last)
        lanes, rng = Lanes(self._network), self._next_generator()
        states = 2 * rng.integers(2, size=(len(known), self._network.n), dtype=np.int8) - 1
        np.copyto(states[:, : self.n_visible], known, where=known != 0)

        def block(top: int) -> "Replicas":
            made, held = lanes.block(), known[top : top + WIDTH] != 0
            if held.any():
                made.clamp(np.pad(held, ((0, 0), (0, self.n_hidden))).view(np.uint8))
            return made

        temperatures *= lanes.temperature
        run_chains(block, WIDTH, states, temperatures, int(rng.integers(2**63)), threads=threads, progress=progress)
        return states

    def _spins(self, X: Any, missing: Any = None, partial: bool = False) -> tuple[Spins, int | None]:
        """Rows of spins, with 0 for unknown, and the value that stood for -1 if any did."""
        if hasattr(X, "toarray"):
            require_memory("the patterns as a dense array", 16 * X.shape[0] * X.shape[-1])
            X = X.toarray()
        plain = isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and not isinstance(X, np.ma.MaskedArray)
        values = np.atleast_2d(X if plain else real_array("patterns", X))
        if values.ndim != 2 or values.shape[1] != self.n_visible:
            raise ValueError(f"patterns must be rows of {self.n_visible:,} values, not of shape {values.shape}")
        on, zero, minus = (
            np.zeros(values.shape, bool) if value == missing else values == value for value in (1, 0, -1)
        )
        off, low = (zero, 0) if zero.any() else (minus, -1 if minus.any() else None)
        wrong = values[~(on | off)]
        if partial:
            wrong = wrong[(wrong == wrong) & (wrong != missing)]
        if len(wrong):
            raise ValueError(f"patterns must hold 0 and 1, or -1 and 1, but these have {low or 0} and {wrong[0]}")
        return np.ascontiguousarray(on.view(np.int8) - off.view(np.int8)), low

    def _coded(self, states: Spins, low: int | None = None) -> NDArray[np.int8]:
        return np.where(states[:, : self.n_visible] > 0, np.int8(1), np.int8(self._low if low is None else low))

    def _state(self) -> State:
        names = (
            "n_visible",
            "n_hidden",
            "restricted",
            "seed",
            "weights",
            "biases",
            "_low",
            "_draws",
            "_fitted",
        )
        return {name.lstrip("_"): getattr(self, name) for name in names}

    @classmethod
    def _from_state(cls, state: State) -> "BoltzmannMachine":
        machine = cls(state["n_visible"], state["n_hidden"], restricted=state["restricted"], seed=state["seed"])
        for values, saved in (machine.weights, state["weights"]), (machine.biases, state["biases"]):
            if np.shape(saved) != values.shape or not np.isfinite(saved).all():
                raise ValueError("the machine's weights are not finite, or not of its shape")
            values[:] = saved
        machine._low, machine._draws = (
            whole_number("low", state["low"], -1, 0),
            whole_number("draws", state["draws"]),
        )
        machine._fitted = bool(state["fitted"])
        return machine
